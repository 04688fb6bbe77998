"""The Streamlit page that `fourfold app` serves."""

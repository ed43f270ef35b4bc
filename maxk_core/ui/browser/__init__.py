"""The scripts that draw charts in the browser, and the Python that serves them."""

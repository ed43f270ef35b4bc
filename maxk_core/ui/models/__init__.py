"""The tabs of the Models page that take a model in, change it or train one."""

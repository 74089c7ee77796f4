"""Times bergy beside other implementations of Iceberg. See `python -m bench --help`."""

"""Turn timestamped streams at different rates into the rows of a `ColumnTable`.

Each source is converted to `Field`s: `bag` and `ulog` read recordings, and `sparse` and `pivot`
reshape tables. `selection` picks the states and actions, and `alignment` samples them into rows.
"""

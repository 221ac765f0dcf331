"""Tables, migrations and secrets. `records` and `rows` load no database library."""

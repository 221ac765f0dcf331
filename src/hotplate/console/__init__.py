"""The web console of `hotplate ui`. It only reads, and shares nothing with the Heat API.

`app` routes requests that `guard` has let in. The other modules each make the JSON of some views,
which the scripts in `static/` draw.
"""

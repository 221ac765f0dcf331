def pytest_configure(config):
    config.addinivalue_line("markers", "parity: slow comparison with Heat; runs with `-m parity`")


def pytest_collection_modifyitems(config, items):
    if "parity" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("parity")])
        items[:] = [item for item in items if not item.get_closest_marker("parity")]

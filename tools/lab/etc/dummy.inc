share_driver = manila.tests.share.drivers.dummy.DummyDriver
dummy_driver_default_driver_method_delay = 0
dummy_driver_driver_methods_delays = create_share:1

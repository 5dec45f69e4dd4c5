import portable_tensor as pt


def test_the_fixture_runs_a_test_on_each_device(pytester):
    pytester.makepyfile("""
        import portable_tensor as pt

        def test_current(pt_device):
            assert pt.empty(1).device is pt_device
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=len(pt.devices()))
    pytester.runpytest_subprocess("--pt-device", "0").assert_outcomes(passed=1)


def test_other_suites_import_nothing(pytester):
    pytester.makepyfile("""
        import sys

        def test_light():
            assert "pytest_portable_tensor" in sys.modules
            assert not {"portable_tensor", "pyopencl"} & set(sys.modules)
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)

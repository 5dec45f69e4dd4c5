"""devices.toml."""

import pytest

import portable_tensor as pt


def test_the_most_specific_entry_wins_wherever_it_stands(reopened):
    device = pt.device()
    settings = reopened(f"""
        [[device]]
        name = {device.name.lower()!r}
        map.tile = 16
        [[device]]
        kind = {device.kind!r}
        map = {{ tile = 64, lanes = 4 }}
        [[device]]
        name = "some other device"
        map.lanes = 8
    """).settings
    assert (settings.map.tile, settings.map.lanes) == (16, 4)
    assert settings.gemm == device.settings.gemm


def test_preference_orders_runtimes_of_one_kind(python, config):
    wanted = [device for device in pt.devices() if device.kind == pt.devices()[0].kind][-1]
    path = config(f"selection.prefer = [{wanted.found.runtime!r}]")
    program = "import portable_tensor as pt; print(pt.devices()[0].found.platform_version)"
    assert (
        python("-c", program, PORTABLE_TENSOR_CONFIG=path).stdout.strip()
        == wanted.found.platform_version
    )


def test_a_name_pasted_with_no_break_spaces_matches(reopened):
    name = pt.device().name.replace(" ", "\N{NO-BREAK SPACE}")
    assert reopened(f"[[device]]\nname = '{name}'\nmap.tile = 16").settings.map.tile == 16


def test_a_file_saved_on_windows_reads_the_same(reopened):
    assert reopened(b"\xef\xbb\xbf[[device]]\r\nmap.tile = 16\r\n").settings.map.tile == 16


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[device]]\nmap.tiles = 16", "`map.tiles` is not a known key: did you mean `tile`?"),
        ("[[device]]\ntensor_core.form = 'ptx'", "did you mean `tensor_cores`?"),
        ("[[devices]]\nmap.tile = 16", "did you mean `device`?"),
        ("[[device]]\ngemm.tiles_4 = [{ colums = 64 }]", "did you mean `columns`?"),
        ("[[device]]\ngroups_per_unit = 4", "can have `reduce.groups_per_unit`"),
        ("[[device]]\n[device.map]\nkind = 'gpu'", "belongs right under a line [[device]]"),
        ("prefer = ['PoCL']", "belongs under [selection]"),
        ("[[device]]\nmap.tile = 17", "`map.tile` must be one of 16, 32, 64, not 17"),
        ('[[device]]\nmap.group_size = "64"', "`map.group_size` must be a power of two"),
        ("[[device]]\nlimits.float64 = 0", "`limits.float64` must be true or false"),
        ('[[device]]\nkind = "GPU"', "`kind` must be one of"),
        ("[[device]]\ngemm.tiles_4 = [{ rows = 64 }]", "`gemm.tiles_4[0].columns` is missing"),
        (
            "[[device]]\nlimits.group_size = 64\nmap.group_size = 128",
            "`map.group_size` asks for more",
        ),
        ("[device]\nmap.tile = 16", "double brackets"),
        ('selection.exclude = "NVIDIA"', "`selection.exclude` must be a list"),
        ("format = 2", "upgrade"),
        ("[[device]\n", "line 1"),
        ("format = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_key(reopened, tmp_path, text, words):
    with pytest.raises(pt.ConfigError) as error:
        reopened(text)
    assert str(tmp_path / "devices.toml") in str(error.value)
    assert words in str(error.value)


def test_a_named_file_must_exist(command, tmp_path):
    assert (
        "absent.toml"
        in command("devices", status=2, PORTABLE_TENSOR_CONFIG=tmp_path / "absent.toml").stderr
    )


def test_a_loop_limit_refuses_factorisations_that_it_would_spoil(reopened):
    with reopened("[[device]]\nquirks.most_loop_steps = 4096"):
        for factorise in (pt.linalg.inv, pt.linalg.eigh):
            with pytest.raises(pt.DeviceError, match="at most 128"):
                factorise(pt.empty((129, 129), pt.float32))

import json
import tracemalloc

import h5py
import numpy as np
import pytest
import pyuff
import scipy.io
import scipy.io.wavfile
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from engine.errors import WallwatchError
from engine.formats import ChooseChannelError, MissingRateError, SpectrumError, open_recording, read_response, text
from engine.formats.survey import outline, survey

RATE_HZ = 25600
SIGNAL = np.random.default_rng(0).integers(-(2**14), 2**14, size=(20_000, 2)) / 2**15
TIME_S = np.arange(len(SIGNAL)) / RATE_HZ


def write_tdms(path, signal=SIGNAL):
    properties = {"wf_increment": 1 / RATE_HZ, "unit_string": "g"}
    with TdmsWriter(path) as writer:
        for block in np.split(signal, len(signal) // 5000):
            writer.write_segment(
                [ChannelObject("cut", name, x.copy(), properties) for name, x in zip("xy", block.T, strict=True)]
            )


def write_hdf5(path, signal=SIGNAL):
    with h5py.File(path, "w") as file:
        file.attrs.update(sample_rate=RATE_HZ / 1000, sample_rate_unit="kHz")
        file["setup/range"] = [-5.0, 5.0]
        file.create_dataset("cut/data", data=signal).attrs.update(units="g", channel_names=["x", "y"])


def write_mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in zip("xy", SIGNAL.T, strict=True):
            file[name] = values[None]
            file[f"{name}_unit"] = np.array([[ord("g")]], dtype="u2")
            file[f"{name}_unit"].attrs["MATLAB_class"] = np.bytes_("char")
        file["metadata/Rate"] = [[float(RATE_HZ)]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_uff(path, functions=None, binary=0):
    point = {"type": 58, "rsp_node": 1, "rsp_dir": 1, "ref_node": 1, "ref_dir": 1, "abscissa_spacing": 1}
    signals = [{"func_type": 1, "id1": name, "x": TIME_S, "data": x} for name, x in zip("xy", SIGNAL.T, strict=True)]
    defaults = {"ordinate_axis_units_lab": "g", "orddenom_spec_data_type": 0, "binary": binary}
    pyuff.UFF(str(path)).write_sets([point | defaults | function for function in functions or signals], mode="add")


def write_struct(path):
    channels = np.array([(x, "g") for x in SIGNAL.T], dtype=[("values", object), ("unit", object)])
    scipy.io.savemat(path, {"run": {"signals": channels, "header": {"SampleFrequency": "25600"}}}, do_compression=True)


WRITERS = {
    "cut.wav": lambda path: soundfile.write(path, SIGNAL, RATE_HZ, "PCM_24"),
    "cut.rf64": lambda path: soundfile.write(path, SIGNAL, RATE_HZ, "FLOAT"),
    "wide.wav": lambda path: scipy.io.wavfile.write(path, RATE_HZ, (SIGNAL * 2.0**63).astype(np.int64)),
    "workspace.mat": lambda path: scipy.io.savemat(path, {"t": TIME_S, "x": SIGNAL, "X": np.fft.fft(SIGNAL[:, 0])}),
    "cut.flac": lambda path: soundfile.write(path, SIGNAL, RATE_HZ),
    "rows.npy": lambda path: np.save(path, np.vstack([TIME_S, SIGNAL.T]).copy(order="C")),
    "columns.npy": lambda path: np.save(path, np.column_stack([SIGNAL, TIME_S])),
    "cut.npz": lambda path: np.savez(path, x=SIGNAL[:, 0], y=SIGNAL[:, 1], dt=1 / RATE_HZ, notes=np.array([{}])),
    "cut.mat": lambda path: scipy.io.savemat(path, {"data": SIGNAL, "Fs": RATE_HZ, "rpm": 9000}),
    "struct.mat": write_struct,
    "named73.mat": write_mat73,
    "named.h5": write_hdf5,
    "named.tdms": write_tdms,
    "named.uff": write_uff,
    "named_binary.uff": lambda path: write_uff(path, binary=1),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("binary")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_recording(files, name):
    recording = open_recording(files / name)
    assert (recording.rate_hz, recording.samples) == (RATE_HZ, len(SIGNAL))
    np.testing.assert_allclose(np.concatenate(list(recording.blocks(777))), SIGNAL, atol=1e-10)
    np.testing.assert_allclose(recording.read(16_380, 16_390), SIGNAL[16_380:16_390], atol=1e-10)
    if name.startswith(("named", "struct")):
        assert [channel.unit for channel in recording.channels] == ["g", "g"]
    if name.startswith("named"):
        assert [channel.name for channel in recording.channels] == ["x", "y"]


@pytest.mark.parametrize(
    "name", ["cut.wav", "cut.rf64", "cut.flac", "columns.npy", "named.tdms", "named.uff", "named_binary.uff"]
)
def test_a_truncated_file_gives_what_it_holds_and_says_so(files, tmp_path, name):
    content = (files / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 5 + 3])
    recording = open_recording(tmp_path / name)
    assert 0.2 * len(SIGNAL) < recording.samples < len(SIGNAL)
    np.testing.assert_allclose(recording.read()[:, 0], SIGNAL[: recording.samples, 0], atol=1e-10)
    assert any("cut short" in note for note in recording.notes)


def test_a_wav_file_that_was_never_closed_is_read(files, tmp_path):
    content = bytearray((files / "cut.wav").read_bytes())
    length_at = content.index(b"data") + 4
    content[4:8], content[length_at : length_at + 4] = (36).to_bytes(4, "little"), bytes(4)
    (tmp_path / "open.wav").write_bytes(content)
    recording = open_recording(tmp_path / "open.wav")
    assert np.array_equal(recording.read(), SIGNAL) and "never closed" in recording.notes[0]


def test_mp3_is_read_with_a_warning(tmp_path):
    soundfile.write(tmp_path / "cut.mp3", 0.5 * np.sin(np.arange(96_000) / 10), 48_000)
    recording = open_recording(tmp_path / "cut.mp3")
    assert survey(recording).rms[0] == pytest.approx(0.5 / np.sqrt(2), rel=0.01) and "Lossy" in recording.notes[0]
    np.testing.assert_allclose(
        recording.read(20_000, 90_000)[:, 0], 0.5 * np.sin(np.arange(20_000, 90_000) / 10), atol=0.02
    )


def test_floats_in_physical_units_have_no_clip_level(files, tmp_path):
    soundfile.write(tmp_path / "units.wav", 100 * SIGNAL, RATE_HZ, "FLOAT")
    assert open_recording(tmp_path / "units.wav").clip_level is None
    assert open_recording(files / "cut.wav").clip_level == 1


def test_mixed_rates_ask_for_a_channel(tmp_path):
    with TdmsWriter(tmp_path / "mixed.tdms") as writer:
        fast = ChannelObject("fast", "x", SIGNAL[:, 0].copy(), {"wf_increment": 1e-4})
        writer.write_segment([fast, ChannelObject("slow", "x", np.arange(20.0), {"wf_increment": 0.1})])
    with pytest.raises(ChooseChannelError) as refusal:
        open_recording(tmp_path / "mixed.tdms")
    assert refusal.value.choices == ["fast/x (20000 samples at 10000 Hz)", "slow/x (20 samples at 10 Hz)"]
    assert open_recording(tmp_path / "mixed.tdms", channel="slow/x").read()[:, 0].tolist() == list(range(20))


def test_a_damaged_tag_in_a_mat_file_is_refused_before_it_crashes_scipy(files, tmp_path):
    content = bytearray((files / "cut.mat").read_bytes())
    content[content.index(b"data") + 4] = 0
    (tmp_path / "cut.mat").write_bytes(content)
    with pytest.raises(WallwatchError, match="do not match"):
        open_recording(tmp_path / "cut.mat")


def test_a_bare_array_needs_a_rate_and_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "bare.npy", SIGNAL)
    with pytest.raises(MissingRateError):
        open_recording(tmp_path / "bare.npy")
    with pytest.raises(WallwatchError, match="outside"):
        open_recording(tmp_path / "bare.npy", rate_hz=float("nan"))
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    with pytest.raises(WallwatchError, match="not safe to load"):
        open_recording(tmp_path / "objects.npy")


@pytest.mark.parametrize(("shape", "message"), [((10**11,), "samples"), ((10**6, 300), "300 channels")])
def test_limits_are_checked_before_anything_is_read(tmp_path, shape, message):
    with h5py.File(tmp_path / "vast.h5", "w") as file:
        file.create_dataset("x", shape, "f4", chunks=True)
    with pytest.raises(WallwatchError, match=f"{message}, and the limit"):
        open_recording(tmp_path / "vast.h5", rate_hz=RATE_HZ)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("long.wav", lambda path, signal: soundfile.write(path, signal, RATE_HZ)),
        ("long.tdms", write_tdms),
        ("long.h5", write_hdf5),
        ("long.csv", lambda path, signal: path.write_text("x,y\n" + "0.5,0.25\n" * len(signal))),
    ],
)
def test_long_recordings_stream_in_less_memory_than_they_fill(tmp_path, monkeypatch, name, write):
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 1 << 18)
    monkeypatch.setattr(text, "SPOOL_MEMORY_BYTES", 1 << 18)
    signal = np.tile(SIGNAL, (40, 1))
    write(tmp_path / name, signal)
    open_recording(tmp_path / name, rate_hz=RATE_HZ)  # Loads the libraries.
    tracemalloc.start()
    count = sum(map(len, open_recording(tmp_path / name, rate_hz=RATE_HZ).blocks(4096)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == len(signal) and peak < signal.nbytes / 2


def test_an_outline_holds_the_extremes(files):
    drawn = outline(open_recording(files / "cut.wav"), points=10)
    assert np.array_equal(drawn.high, SIGNAL.reshape(10, -1, 2).max(axis=1))


def test_a_run_made_from_a_file_opens_that_file(files, tmp_path):
    header = {"source": {"path": str(files / "cut.flac"), "rate_hz": RATE_HZ}, "job": {"sensor": [{"channel": 1}]}}
    (tmp_path / "run.json").write_text(json.dumps(header))
    assert np.array_equal(open_recording(tmp_path).read(), SIGNAL)
    (tmp_path / "run.json").write_text(json.dumps(header).replace("cut.flac", "moved.flac"))
    with pytest.raises(WallwatchError, match=r"moved\.flac.*no longer there"):
        open_recording(tmp_path)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from([name for name in WRITERS if name != "named.uff"]),
    st.integers(0, 700),
    st.binary(max_size=4),
    st.booleans(),
)
def test_damage_gives_a_recording_or_a_message(files, name, place, noise, cut):
    content = (files / name).read_bytes()
    damaged = files / f"damaged {name}"
    damaged.write_bytes(content[:place] + noise + (b"" if cut else content[place + len(noise) :]))
    try:
        recording = open_recording(damaged)
        assert len(recording.read(0, 50_000)) == min(recording.samples, 50_000)
    except WallwatchError as error:
        assert "damaged" in str(error)  # It names the file.


FREQUENCY_HZ = np.arange(0, 3000, 2.0)
RECEPTANCE = 1e-7 / (1 - (FREQUENCY_HZ / 1000) ** 2 + 2j * 0.03 * FREQUENCY_HZ / 1000)
MAGNITUDE, PHASE = np.abs(RECEPTANCE), np.angle(RECEPTANCE)


@pytest.mark.parametrize(
    ("titles", "columns"),
    [
        ("", (FREQUENCY_HZ, RECEPTANCE.real, RECEPTANCE.imag)),
        ("", (FREQUENCY_HZ, MAGNITUDE, np.degrees(PHASE))),
        ("f (kHz),Imag (m/N),Real (m/N)", (FREQUENCY_HZ / 1e3, RECEPTANCE.imag, RECEPTANCE.real)),
        ("Frequency,Magnitude (dB),Phase (rad)", (FREQUENCY_HZ, 20 * np.log10(MAGNITUDE), PHASE)),
    ],
)
def test_a_response_in_a_table_is_no_recording_but_can_be_fitted(tmp_path, titles, columns):
    np.savetxt(tmp_path / "frf.txt", np.column_stack(columns), delimiter=",", header=titles, comments="")
    with pytest.raises(SpectrumError):
        open_recording(tmp_path / "frf.txt")
    response = read_response(tmp_path / "frf.txt")
    np.testing.assert_allclose(response.frequency_hz, FREQUENCY_HZ)
    np.testing.assert_allclose(response.values, RECEPTANCE)
    assert response.kind == ("receptance" if "m/N" in titles else None)


def test_a_universal_files_response_comes_with_its_unit_and_coherence(tmp_path):
    frf = {"func_type": 4, "x": FREQUENCY_HZ, "data": RECEPTANCE, "orddenom_axis_units_lab": "N"}
    write_uff(tmp_path / "frf.uff", [frf, {"func_type": 6, "x": FREQUENCY_HZ, "data": np.full(1500, 0.9)}])
    with pytest.raises(SpectrumError, match="frequency response"):
        open_recording(tmp_path / "frf.uff")
    response = read_response(tmp_path / "frf.uff")
    np.testing.assert_allclose(response.values, RECEPTANCE)
    assert (response.kind, response.si_factor, response.coherence[5]) == ("accelerance", 9.80665, 0.9)


def test_functions_with_one_title_are_named_by_their_points(tmp_path):
    same = {"func_type": 1, "id1": "Test 4", "x": TIME_S[:60], "data": SIGNAL[:60, 0], "ref_node": 0}
    write_uff(tmp_path / "cut.uff", [same | {"rsp_node": 7, "rsp_dir": 3}, same | {"rsp_node": 8, "rsp_dir": -2}])
    assert [channel.name for channel in open_recording(tmp_path / "cut.uff").channels] == ["7+Z", "8-Y"]


def test_an_untitled_response_whose_modes_change_sign_is_a_spectrum_and_an_orbit_is_not(tmp_path):
    f, path = np.arange(5000.0), tmp_path / "table.txt"
    cross = sum(
        sign / (1 - (f / hz) ** 2 + 0.06j * f / hz) for sign, hz in ((1, 900), (-1, 2000), (1, 2700), (-1, 4000))
    )
    np.savetxt(path, np.column_stack([f, cross.real, cross.imag]))
    with pytest.raises(SpectrumError):
        open_recording(path)
    np.savetxt(path, np.column_stack([f, np.cos(f / 20), np.sin(f / 20)]))
    with pytest.raises(MissingRateError):
        open_recording(path)

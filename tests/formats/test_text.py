import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import WallwatchError
from engine.formats import ChooseChannelError, MissingRateError, SpectrumError, open_recording, text
from engine.formats.stated import stated_rate

VALUES = np.random.default_rng(0).normal(size=(50, 2)).round(4)
LVM = """\
LabVIEW Measurement\t
Separator\tTab
Decimal_Separator\t,
X_Columns\tNo
***End_of_Header***\t
"""
LVM_SEGMENT = """\
\t
Channels\t2\t\t
Samples\t50\t50\t
Y_Unit_Label\tNewtons\tm/s^2\t
X_Dimension\tTime\tTime\t
Delta_X\t1,953125E-5\t1,953125E-5\t
***End_of_Header***\t\t\t
X_Value\tF\ta\tComment
"""


def rows(pattern, step=0.001, count=50):
    """Lines from a pattern with the row i, its time t and the values a and b."""
    return "".join(pattern.format(i=i, t=i * step, a=a, b=b) + "\n" for i, (a, b) in enumerate(VALUES[:count]))


PLAIN = "Time (s),X (g),Y (g)\n" + rows("{t:.3f},{a:.4f},{b:.4f}")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "cut.csv"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_recording(path, **options)

    return read


def labels(recording):
    return " ".join(f"{channel.name}:{channel.unit}" for channel in recording.channels)


EXPORTS = {
    "plain": (PLAIN, 1000, "X:g Y:g"),
    "time last, in ms": ("X [g]\tY [g]\tt [ms]\n" + rows("{a}\t{b}\t{t}", 0.5), 2000, "X:g Y:g"),
    "no titles": (rows("{t:e} {a}   {b}", 2e-5), 50000, "Channel 1: Channel 2:"),
    "numpy": ("# time_us x y\n" + rows("{t} {a} {b}", 40), 25000, "x: y:"),
    "pandas": (",t,x,y\n" + rows("{i},{t},{a},{b}"), 1000, "x: y:"),
    "DynoWare": (
        "DynoWare,Version 2.5\nDate:, \nSampling rate [Hz]:,10000\nCycle No:,1\nTime,Fx,Fy\ns,N,N\n"
        + rows("{t:g},{a},{b}", 1e-4),
        10000,
        "Fx:N Fy:N",
    ),
    "Dewesoft": (
        "Data info\nStart time: 01.02.2024 10:00:00.123\nSample rate: 20000\n\nData1\nTime (s)\tAI 1 (m/s2)\tAI 2 (V)\n"
        + rows("{t:.5f}\t{a}\t{b}", 5e-5).replace(".", ","),
        20000,
        "AI 1:m/s2 AI 2:V",
    ),
    "rate above": ("Sample rate: 25.6 kHz\nleft;right\n" + rows("{a};{b}"), 25600, "left: right:"),
    "Rigol": (
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-6.0e-02,2.000000e-05\n" + rows("{i},{a},{b},"),
        50000,
        "CH1:Volt CH2:Volt",
    ),
    "Rigol MSO": ("CH1(V),CH2(V),t0 =-1e-3, tInc = 2e-06,\n" + rows("{a},{b},,"), 500000, "CH1:V CH2:V"),
    "Keysight": (
        "x-axis,1,2\nsecond,Volt,Volt\n-1E-05,,\n" + rows("{t:+.4E},{a:+.4E},{b:+.4E}", 1e-5),
        100000,
        "1:Volt 2:Volt",
    ),
    "Siglent": (
        "Record Length,Analog:50\nSource,CH1,CH2\nSecond,Volt,Volt\n" + rows("{t},{a},{b}"),
        1000,
        "CH1:Volt CH2:Volt",
    ),
    "PicoScope": (
        "Time,Channel A,Channel B\n(ms),(V),(mV)\n\n" + rows("{t},{a},{b}", 0.1),
        10000,
        "Channel A:V Channel B:mV",
    ),
    "Tektronix MSO": (
        "Model,MSO\nHorizontal Units,s,\nVertical Units,V,A\nLabel,,\nTIME,CH1,CH2\n" + rows("{t:e},{a},{b}"),
        1000,
        "CH1:V CH2:A",
    ),
    "Yokogawa": (
        '"TraceName","CH1","CH2"\n"VUnit","V","A"\n"SampleRate",500,500\n"HUnit","s","s"\n' + rows(",{a},{b}"),
        500,
        "CH1:V CH2:A",
    ),
    "GW Instek": (
        "Horizontal Units,S,\nVertical Units,V,V\nMode,Detail,\nWaveform Data,\n" + rows("{t},{a},{b}"),
        1000,
        "Channel 1:V Channel 2:V",
    ),
    "catman": (
        "Zeit\tF\ta\ns\tkN\tg\n" + "Sensor: none\tSensor: U9C\tSensor: B12\n" * 6 + rows("{t}\t{a}\t{b}"),
        1000,
        "F:kN a:g",
    ),
    "SignalExpress": ("dt:\n0.000020\t0.000020\ndata:\n" + rows("{a}\t{b}"), 50000, "Channel 1: Channel 2:"),
    "keyed titles": (";SampleRate, 1000,Hz\n;Headers, time,Ax,Ay\n" + rows("{t},{a},{b}"), 1000, "Ax: Ay:"),
    "typeset minus": (PLAIN.replace("-", "\N{MINUS SIGN}"), 1000, "X:g Y:g"),
    "counter between clocks": (
        "loggingTime,loggingSample(N),sinceReboot(s),x,y\n" + rows("10:00:00.{i:02d},{i},7{t:.2f},{a},{b}", 0.01),
        100,
        "x: y:",
    ),
    "phyphox": (
        '"Time (s)","Acceleration x (m/s^2)","Acceleration y (m/s^2)"\n' + rows("{t:.9E},{a:.9E},{b:.9E}", 0.0025),
        400,
        "Acceleration x:m/s^2 Acceleration y:m/s^2",
    ),
    "Sensor Logger": (
        "time,seconds_elapsed,z,y\n" + rows("1700000000{i:02d}0000000,{t:.2f},{a},{b}", 0.01),
        100,
        "z: y:",
    ),
    "Unix milliseconds": ("timestamp,x,y\n" + rows("1700000000{t:03d},{a},{b}", 5), 200, "x: y:"),
    "dates": ("when,x,y,remark\n" + rows("01/02/2024 23:59:59.{t:03d},{a},{b},ok", 2), 500, "x: y:"),
    "LabVIEW": (LVM + LVM_SEGMENT + rows("\t{a}\t{b}").replace(".", ","), 51200, "F:Newtons a:m/s^2"),
}


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_instruments_exports_give_rate_names_units_and_values(read, name, line_end):
    content, rate_hz, expected = EXPORTS[name]
    recording = read(content.replace("\n", line_end))
    assert (recording.rate_hz, labels(recording)) == (rate_hz, expected)
    assert recording.samples == 50 + (name == "Keysight")
    np.testing.assert_allclose(recording.read()[-50:], VALUES, rtol=1e-12)


def test_settings_beside_the_data_are_not_channels(read):
    beside = ["Record Length,5.0e+01", "Sample Interval,1e-03", "Source,CH2", "Vertical Units,V", "Horizontal Units,s"]
    lines = rows("{t:.6f},{a},").splitlines()
    recording = read("".join(f"{left},,{line}\n" for left, line in zip(beside + [","] * 45, lines, strict=True)))
    assert (recording.rate_hz, labels(recording), recording.notes) == (1000, "CH2:V", ())
    np.testing.assert_allclose(recording.read()[:, 0], VALUES[:, 0])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    style=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (" ", "."), (" ", ","), (", ", "."), ("|", ".")]
    ),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from(["", "\ufeff", "Rib 7, pass 2\n\n", "Operator: A\n2024\nSpeed;9000\n"]),
    below=st.sampled_from(["", "\n\n", "\nEnd of data\n"]),
    order=st.permutations(range(3)),
    quoted=st.booleans(),
    blank=st.integers(0, 80),
)
def test_the_way_a_table_is_saved_does_not_change_it(read, style, line_end, above, below, order, quoted, blank):
    separator, decimal = style
    table = [line.replace(" ", "").split(",") for line in PLAIN.splitlines()]
    quote = '"' * quoted
    lines = [separator.join(quote + row[c].replace(".", decimal) + quote for c in order) for row in table]
    lines.insert(blank, "")
    recording = read((above + "\n".join(lines) + below).replace("\n", line_end))
    assert recording.rate_hz == 1000
    np.testing.assert_allclose(recording.read()[:, [recording.column("X"), recording.column("y (g)")]], VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("0.020,", "0.020,about "), "line 22, column 2"),
        (PLAIN.replace("0.000,", "0.000,about "), "line 2, column 2"),
        (PLAIN.replace("0.020,", "0,020,"), "line 22 has 4 cells"),
        (PLAIN.replace(".", ","), "both separators and decimal marks"),
        (PLAIN.replace(",", ";").replace("0.020;", "0,020;"), "line 22, column 1"),
        ("t (s),x\n" + rows("{t},{a} mm"), "line 2, column 2.*not a plain number"),
        (
            "t (s);x\n" + "".join(f"{i};{n}\n" for i, n in enumerate(["876", "1.234", "954", "712", "1.004"])),
            "thousands",
        ),
        ("1,5\n2,25\n1,75\n", "one number with a decimal comma, or two"),
        ("t (s),x\n" + rows("-{t},{a}"), "falls"),
        ("Time,x\ns,g\n", "no table"),
        (PLAIN.encode("utf-16"), "UTF-16"),
        ("", "empty"),
        (",".join(["1.5"] * 600) + "\n", "limit is 256"),
    ],
    ids=lambda value: value[:30] if len(value) < 45 else "",
)
def test_what_cannot_be_read_safely_is_named(read, content, message):
    with pytest.raises(WallwatchError, match=f"cut.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "content", ["x,y\n" + rows("{a},{b}"), "n,x,y\n" + rows("{i},{a},{b}"), "time,x,y\n" + rows("{t},{a},{b}", 2)]
)
def test_a_rate_is_asked_for_and_never_guessed(read, content):
    with pytest.raises(MissingRateError, match="--rate"):
        read(content)
    recording = read(content, rate_hz=500)
    assert (recording.rate_hz, labels(recording)) == (500, "x: y:")


def test_the_time_column_outranks_the_header_and_the_option_and_says_so(read):
    recording = read("Sample rate: 51200 Hz\n" + PLAIN, rate_hz=8000)
    assert recording.rate_hz == 1000
    assert "51200" in recording.notes[0] and "8000" in recording.notes[1]


@pytest.mark.parametrize(
    ("line", "rate_hz"),
    [
        ("Sampling Frequency - 5000", 5000),
        ("Sample Rate,1.0 MSa/s", 1e6),
        ("Abtastrate [kHz];25,6", 25600),
        ("fs = 25 600 Hz", 25600),
        ("dt=20 µs", 50000),
        ("Delta_X\t1.52588E-05", 65536),
        ("Sample interval: 0.003", 1 / 0.003),
        ("Sample rate: 25,600", None),
        ('"SampleRate",100,100', 100),
        ("Sample rate,25,600", None),
        ("Feed rate: 600", None),
        ("Rate: 600 mm/min", None),
    ],
)
def test_stated_rates(line, rate_hz):
    assert stated_rate([line]) == (rate_hz and pytest.approx(rate_hz, rel=1e-12))


def test_missing_cells_stay_missing_and_keep_their_place(read):
    recording = read(
        PLAIN.replace(f"{VALUES[7, 0]:.4f}", "#N/A").replace(f"{VALUES[9, 1]:.4f}", "inf").replace("0.030,", ",")
    )
    assert np.argwhere(np.isnan(recording.read())).tolist() == [[7, 0], [9, 1]]
    assert recording.samples == 50


@pytest.mark.parametrize("lost", [2, 7, 12])
def test_a_cut_last_line_is_left_out_and_named(read, lost):
    recording = read(PLAIN[:-lost])
    np.testing.assert_allclose(recording.read(), VALUES[:-1])
    assert "cut short" in recording.notes[0]


def test_segments_with_their_own_headers_follow_one_another(read):
    segment = LVM_SEGMENT + rows("\t{a}\t{b}").replace(".", ",")
    recording = read(LVM + segment * 2)
    np.testing.assert_allclose(recording.read(), np.tile(VALUES, (2, 1)))
    assert "repeated" in recording.notes[0]


def test_channels_on_different_clocks_are_listed_and_keep_their_numbers(read):
    content = "t (s),x,t (ms),y\n" + rows("{t},{a},{i}.5,{b}", 0.002)
    with pytest.raises(ChooseChannelError, match=r"1  x \(50 samples at 500 Hz\)\n  2  y \(50 samples at 1000 Hz"):
        read(content)
    recording = read(content, channel=2)
    assert (recording.rate_hz, recording.column(2), recording.column("y")) == (1000, 0, 0)


def test_a_frequency_column_marks_a_spectrum_unless_there_is_time(read):
    with pytest.raises(SpectrumError):
        read("Frequency (Hz),x\n" + rows("{t},{a}", 0.01), rate_hz=100)
    assert labels(read("Frequency (Hz),t (s)\n" + rows("{i},{t}"))) == "Frequency:Hz"


@pytest.mark.parametrize(
    "content",
    [
        "x-axis,FFT\nHertz,dBV\n" + rows("{t},{a}", 25),
        "X,MATH,Start,Increment,\nSequence,dBV,0,2.5e+01,\n" + rows("{i},{a},"),
    ],
    ids=["Keysight", "Rigol"],
)
def test_an_oscilloscopes_spectrum_is_no_recording_even_with_a_rate(read, content):
    with pytest.raises(SpectrumError):
        read(content, rate_hz=1000)


def test_a_title_that_starts_with_a_number_is_no_sample(read):
    recording = read("9000 rpm\n3 flutes\n" + rows("{a}"), rate_hz=1000)
    np.testing.assert_allclose(recording.read()[:, 0], VALUES[:, 0])


def test_a_file_of_many_pieces_reads_the_same_from_any_sample(read, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 100)
    recording = read(("\ufeffµ\n" + PLAIN).replace("\n", "\r\n"))
    for start in range(0, 50, 7):
        np.testing.assert_allclose(np.concatenate(list(recording.blocks(9, start=start))), VALUES[start:])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from([content for content, _, _ in EXPORTS.values()]),
    st.lists(
        st.tuples(
            st.integers(0, 600), st.integers(0, 2000) | st.integers(0, 3), st.text('0919.,;:\t\n\r" -e#a\0', max_size=5)
        ),
        max_size=3,
    ),
)
def test_damage_gives_a_whole_recording_or_a_message_of_our_own(read, content, edits):
    for start, length, insert in edits:
        content = content[:start] + insert + content[start + length :]
    try:
        recording = read(content, rate_hz=1000)
    except WallwatchError as error:
        assert not error.__cause__ or "LabVIEW" in content, error.__cause__
        return
    assert recording.read().shape == (recording.samples, len(recording.channels))

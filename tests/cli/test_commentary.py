from engine.cli.commentary import Commentary
from engine.estimation.advice import Action, Advice
from engine.worker import TimedAdvice
from tests.sample_run import write_sample_run


def test_a_line_comes_for_each_change_of_state_or_advice_and_after_each_pass(tmp_path, capsys):
    run, commentary = write_sample_run(tmp_path), Commentary()
    for index in range(1, 61):
        commentary.show(run.update_at(index / 10))
    for reason in ("It is clear.", "It is still clear."):
        commentary.show(TimedAdvice(6.0, Advice(Action.SPEED, "6600 rpm", reason)))
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "0.1 s AIR",
        "1.1 s STABLE 6000 rpm",
        "3.1 s AIR",
        "3.1 s pass 1 2031.0 Hz at 2.00 %",
        "4.1 s STABLE 6000 rpm",
        "4.6 s CHATTER 6000 rpm It rings",
        "5.1 s STABLE 6000 rpm",
        "6.0 s advice 6600 rpm. It is clear.",
    ]

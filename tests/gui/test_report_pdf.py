import re

from gui.background import Background
from gui.report_pdf import write_pdf
from tests.sample_run import write_sample_run


def test_the_pdf_is_written_in_the_background_with_its_pages_and_plots(qtbot, themed_app, tmp_path):
    run, work = write_sample_run(tmp_path), Background(themed_app)
    with qtbot.waitSignal(work.done, timeout=120_000):
        work.run(lambda: write_pdf(run, tmp_path / "report.pdf"))
    pdf = (tmp_path / "report.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and 2 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 3
    assert len(re.findall(rb"/Subtype /Image\s+/Width 1420", pdf)) == 2

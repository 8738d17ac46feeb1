"""A run's report as PDF: the HTML report, laid out by Qt. It touches no widget, so it runs in the background."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, Qt
from PySide6.QtGui import QFont, QPageLayout, QPageSize, QPainter, QPdfWriter, QTextCursor, QTextDocument, QTextFormat

from engine.atomic import write_atomically
from engine.runs.report import report_html
from engine.runs.run import Run

MARGIN_MM = 15
DOTS_PER_INCH = 96  # The style sheet's pixels.
FOOTER_PX = 24
ROOM_UNDER_HEADING_PX = 110


def write_pdf(run: Run, path: Path) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(DOTS_PER_INCH)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(*[MARGIN_MM] * 4), QPageLayout.Unit.Millimeter)
    page = QRectF(0, 0, writer.width(), writer.height() - FOOTER_PX)

    document = QTextDocument()
    document.documentLayout().setPaintDevice(writer)
    document.setDocumentMargin(0)
    document.setUseDesignMetrics(True)
    document.setHtml(report_html(run))
    document.setPageSize(page.size())
    _keep_headings_with_their_text(document, page.height())
    writer.setTitle(document.metaInformation(QTextDocument.MetaInformation.DocumentTitle))

    with QPainter(writer) as painter:
        painter.setFont(QFont(document.begin().charFormat().font().family(), 7))
        for number in range(document.pageCount()):
            if number:
                writer.newPage()
            painter.save()
            painter.translate(0, -number * page.height())
            document.drawContents(painter, page.translated(0, number * page.height()))
            painter.restore()
            corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom
            painter.drawText(page.adjusted(0, 0, 0, FOOTER_PX), corner, f"{number + 1} / {document.pageCount()}")
    write_atomically(path, bytes(buffer.data().data()))


def _keep_headings_with_their_text(document: QTextDocument, page_px: float) -> None:
    block = document.begin()
    while block.isValid():
        style = block.blockFormat()
        if style.headingLevel():
            top = document.documentLayout().blockBoundingRect(block).top() + block.layout().boundingRect().top()
            if top % page_px > page_px - ROOM_UNDER_HEADING_PX:
                style.setPageBreakPolicy(QTextFormat.PageBreakFlag.PageBreak_AlwaysBefore)
                QTextCursor(block).setBlockFormat(style)
        block = block.next()

"""A run's report as PDF: the HTML report, laid out by Qt. It touches no widget."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, Qt
from PySide6.QtGui import (
    QFont,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)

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
    document.setHtml(report_html(run, for_browser=False))
    document.setPageSize(page.size())
    _break_pages(document, page.height())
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


def _break_pages(document: QTextDocument, page_px: float) -> None:
    """Qt by itself would leave a heading at the foot of a page, and cut a paragraph or a table's row in two."""
    layout, block = document.documentLayout(), document.begin()
    while block.isValid():
        box, cursor = layout.blockBoundingRect(block), QTextCursor(block)
        room_px = page_px - box.top() % page_px
        needed_px = ROOM_UNDER_HEADING_PX if block.blockFormat().headingLevel() else box.height()
        if room_px < needed_px and (table := cursor.currentTable()):
            for column in range(table.columns()):
                _start_page(table.cellAt(table.cellAt(cursor).row(), column).firstCursorPosition())
        elif room_px < needed_px:
            _start_page(cursor)
        block = block.next()


def _start_page(cursor: QTextCursor) -> None:
    style = cursor.blockFormat()
    style.setPageBreakPolicy(QTextFormat.PageBreakFlag.PageBreak_AlwaysBefore)
    cursor.setBlockFormat(style)

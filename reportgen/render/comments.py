"""A reviewer's Markdown where it follows a label, or stands in a list or a table."""

from markupsafe import Markup

from reportgen.render.markdown import markdown


def comment_html(text: str) -> Markup:
    """A single paragraph runs on in its line. Anything longer is a block."""
    html = markdown(text, 4).strip()
    if html.startswith("<p>") and html.endswith("</p>") and html.count("<p>") == 1:
        return html[len("<p>") : -len("</p>")]
    return Markup('<div class="written">{}</div>').format(html)

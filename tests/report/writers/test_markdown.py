from markdown_it import MarkdownIt

from tests.support.reporting import SPECIAL_TEXTS, create_text_result


def test_special_characters_are_escaped():
    texts = [*SPECIAL_TEXTS, "1. one", "- two", "# three", "> four", "http://a.b", "---", "<5 <b>"]
    tokens = MarkdownIt("commonmark").enable("table").parse(create_text_result(texts).to_markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    plain = [
        tokens_of_line[0].content.strip()
        for tokens_of_line in inline
        if [child.type for child in tokens_of_line] == ["text"]
    ]
    for text in texts:  # a paragraph, an item, its detail, two labels, a row, its cell and a note
        assert plain.count(text) >= 7, text

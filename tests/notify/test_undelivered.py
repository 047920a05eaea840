"""`reportgen status` tells of the alerts that no channel could."""

import reportgen
from reportgen.notify.notice import Undelivered


def test_undelivered_messages_need_attention_until_they_are_sent(project, hook, no_history_page, monkeypatch):
    def items(day):
        (row,) = reportgen.status(project.config, as_of=f"2024-01-0{day}")
        return [(item.text, row.age(item), item.needs_attention) for item in row.problems]

    project.configure(notify={"when": "always", "webhook": "${HOOK}"})
    project.run(day=1)
    with monkeypatch.context() as patch:
        patch.setattr("reportgen.notify.deliver", lambda *_: Undelivered("down", temporary=True))
        project.run(day=2)
        project.run(day=3)
    text = "The webhook has 2 messages undelivered since 2024-01-02. Check notify.webhook."
    assert (items(1), items(4)) == ([], [(text, 2, True)])
    project.run(day=4)
    assert items(4) == []

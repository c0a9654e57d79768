"""Text and files arrive as they were meant."""

import re

from belay_regression.model import say
from belay_regression.sandbox import Bot
from belay_regression.slack import ALICE, BOB, Message


def test_a_long_answer_arrives_whole_and_in_order(bot: Bot) -> None:
    """It has 90,000 characters, and Slack cuts a message at 40,000."""
    lines = [f"Line {number:05d} of a very long report." for number in range(2700)]

    thread = bot.mention("Write it all down.", [say("\n".join(lines))])

    thread.wait_idle()
    arrived = re.findall(r"Line \d+ of a very long report\.", thread.text)
    assert len(arrived) == len(lines)
    assert [post for post in bot.slack.posts() if post.ts > thread.ts] == thread.posts
    assert next((pair for pair in zip(arrived, lines, strict=True) if pair[0] != pair[1]), None) is None


def test_a_long_code_block_is_closed_in_every_part(bot: Bot) -> None:
    """Otherwise Slack shows the second half as prose."""
    code = "\n".join(f"total += compute({number})" for number in range(2500))

    thread = bot.mention("Show the script.", [say(f"```python\n{code}\n```")])

    thread.wait_idle()
    assert len(thread.posts) > 1
    assert {post.text.count("```") for post in thread.posts} == {2}


def test_markdown_becomes_slack_formatting(bot: Bot) -> None:
    """Code is left alone, and Slack's control characters are escaped."""
    expected = {
        "## Summary": "*Summary*",
        "**bold** and *slanted* and ~~gone~~": "*bold* and _slanted_ and ~gone~",
        "[the docs](https://example.com/docs)": "<https://example.com/docs|the docs>",
        "1 < 2 & 3 > 2": "1 &lt; 2 &amp; 3 &gt; 2",
        "> quoted": "> quoted",
        f"thanks, <@{BOB.id}>": f"thanks, <@{BOB.id}>",
        "`**not bold**`": "`**not bold**`",
        "```\n# not a heading **x**\n```": "```\n# not a heading **x**\n```",
    }

    thread = bot.mention("Format this.", [say("\n\n".join(expected))])

    assert thread.answer().split("\n\n") == list(expected.values())
    (call,) = (c for c in bot.slack.calls if c.arguments.get("text") == thread.posts[-1].text)
    assert call.arguments.get("mrkdwn", True) is True


def test_text_in_any_script_survives_both_ways(bot: Bot) -> None:
    """Japanese, Ukrainian, Arabic, accents and emoji, over several lines."""
    question = "状況を教えて。\nЯк справи? كيف الحال؟ Ça va? 🚀"
    answer = "順調です。 Відмінно.\nكل شيء بخير. Très bien. 👩‍💻"

    thread = bot.mention(question, [say(answer)])

    assert thread.answer() == answer
    assert question in thread.model.steps[0].user_text


def test_a_long_question_reaches_the_model_whole(bot: Bot) -> None:
    """Once, though Slack sends it both as text and as blocks."""
    question = "\n".join(f"Log line {number:04d} of the failed build." for number in range(1000))

    thread = bot.mention(question, [say("It is the cache.")])

    assert thread.answer() == "It is the cache."
    assert thread.model.steps[0].user_text.count(question) == 1


def test_quotes_and_link_previews_reach_the_model(bot: Bot) -> None:
    """Slack sends both beside the text, not in it."""
    text, model = bot.sandbox.cue("What do you make of this?", [say("Not much.")])
    quote = {"type": "rich_text_quote", "elements": [{"type": "text", "text": "The disk is full."}]}
    blocks = [{"type": "rich_text", "block_id": "quote", "elements": [quote]}]
    preview = {"title": "Status page", "title_link": "https://example.com/", "text": "All systems are down."}

    bot.publish(Message(ALICE.dm_channel, "", ALICE, text, blocks=blocks, attachments=[preview]))

    bot.wait_idle()
    assert "The disk is full." in model.steps[0].user_text
    assert "All systems are down." in model.steps[0].user_text


def test_the_models_reasoning_is_not_posted(bot: Bot) -> None:
    """Some models put it in `<think>` tags ahead of the answer."""
    thread = bot.mention("Think first.", [say("<think>She may be wrong.</think>You are right.")])

    thread.wait_idle()

    assert thread.text == "You are right."

"""Attaching a spreadsheet, in Chromium."""

from playwright.sync_api import expect

CSV = "站点,目标\n安亭,1200\n"
DELIVER = """(box, [type, name, text]) => {
    const data = new DataTransfer();
    if (name) data.items.add(new File([text], name));
    else data.setData("text/plain", text);
    const given = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
    box.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, given));
}"""


def choose(chat, name, content):
    with chat.page.expect_file_chooser() as chooser:
        chat.button("Attach a CSV or XLSX file").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})


def test_files_that_are_chosen_dropped_and_pasted_reach_the_model_and_stay(chat, router, model):
    waiting = chat.page.locator(".composer .chip")
    chat.open(router())
    choose(chat, "目标.CSV", CSV.encode("gbk"))
    chat.box.evaluate(DELIVER, ["drop", "dropped.csv", "city,n\nLeeds,1\n"])
    chat.box.evaluate(DELIVER, ["paste", "wrong.csv", "city,n\nHull,1\n"])
    chat.box.evaluate(DELIVER, ["paste", None, "city\tn\nYork\t2\n"])
    expect(waiting).to_have_count(4)
    chat.button("Remove “wrong.csv”").click()
    chat.reload()
    expect(waiting).to_have_text(names := ["目标.CSV", "dropped.csv", "pasted.tsv"])
    chat.ask("Compare them")
    expect(waiting).to_have_count(0)
    chat.reload()
    expect(chat.page.locator(".asked .chip")).to_have_text(names)
    chat.ask("And again")
    for body in model.bodies:
        told = [city in str(body["messages"]) for city in ("安亭", "Leeds", "York", "Hull")]
        assert told == [True, True, True, False]


def test_a_file_that_cannot_be_used_is_explained_and_does_not_spoil_the_chat(chat, router):
    chat.open(router())
    choose(chat, "photo.png", b"PNG")
    expect(chat.page.locator(".toast")).to_have_text("“photo.png” is not a CSV or XLSX file.")
    choose(chat, "large.csv", b"1" * 4_000_001)
    expect(chat.page.locator(".toast")).to_contain_text("4 MB in all")
    choose(chat, "broken.xlsx", b"PK\x03\x04broken")
    expect(chat.ask("Read it").locator(".failed")).to_contain_text("broken.xlsx")
    expect(chat.ask("Hi").locator(".prose")).to_have_text("Hello.")


def test_another_try_of_a_question_that_got_no_answer_has_its_file(chat, router, model):
    chat.open(router())
    choose(chat, "目标.csv", CSV.encode())
    chat.page.context.set_offline(True)
    chat.ask("Read it")
    chat.page.context.set_offline(False)
    chat.button("Try again").click()
    expect(chat.answers.locator(".prose")).to_have_text(["Hello."])
    assert "安亭" in str(model.bodies[-1]["messages"])

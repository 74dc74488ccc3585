"""Everything that the router itself says to a user, in English and Chinese."""

_PHRASES = {
    # Why a turn failed. These keys are also the `code` of the error object.
    "key": (
        "The model's API key is missing or was refused. Please tell the operator.",
        "模型的 API 密钥缺失或无效，请联系管理员。",
    ),
    "balance": (
        "The model's account has run out of balance. Please tell the operator.",
        "模型账户余额不足，请联系管理员。",
    ),
    "context": (
        "This conversation is too long for the model. Please start a new one, or ask for less.",
        "对话内容超出了模型的上下文长度，请开始新的对话，或缩小问题范围。",
    ),
    "busy": (
        "The model is busy or unavailable. Please try again in a moment.",
        "模型服务繁忙或暂不可用，请稍后再试。",
    ),
    "refused": (
        "The model's provider refused the request. Please tell the operator.",
        "模型服务拒绝了这次请求，请联系管理员。",
    ),
    "broken": (
        "The connection to the model failed, so there is no complete answer. Please try again.",
        "与模型的连接中断，未能得到完整的回答，请重试。",
    ),
    "length": (
        "The answer was cut off at the model's length limit. Please ask for less at a time.",
        "回答达到模型的长度上限，已被截断，请缩小问题范围。",
    ),
    "filtered": (
        "The model's provider stopped the answer with its content filter.",
        "回答被模型服务的内容过滤中止。",
    ),
    "empty": ("The model gave no answer. Please try again.", "模型没有给出回答，请重试。"),
    "unsupported_json": (
        "The model's answer had a figure that is not from the data, so it was withheld.",
        "模型的回答含有并非来自查询结果的数字，因此未予返回。",
    ),
    "limit": (
        "This question needs more tool calls than one turn allows. Please ask a narrower one.",
        "这个问题需要的工具调用超出了单轮上限，请缩小问题范围。",
    ),
    "timeout": (
        "This question took too long, so there is no complete answer. Please try again.",
        "处理超时，未能得到完整的回答，请重试。",
    ),
    "store": (
        "Approvals cannot be used right now, so this message changed nothing. Please try again.",
        "确认服务暂不可用，这条消息未做任何更改，请稍后再试。",
    ),
    "saved_answer": (
        "The data for this saved answer could not be read. Please try again, or tell the operator.",
        "未能读取该固定问答所需的数据，请重试，或联系管理员。",
    ),
    "internal": (
        "Something went wrong on the server. Please tell the operator.",
        "服务器内部出错，请联系管理员。",
    ),
    # Added to an answer or a failure.
    "leaked": (
        "The model wrote a tool call that could not be run, so this answer may be incomplete.",
        "模型输出了无法执行的工具调用，以上回答可能不完整。",
    ),
    "wrote": (
        "But first check these writes, which may already have taken effect: {tools}.",
        "请先核实以下操作，它们可能已经生效：{tools}。",
    ),
    "no_data": (
        "Note: no matching data was found, so any figure above does not come from your data.",
        "提示：没有查到匹配的数据，以上如有数字，并非来自查询结果。",
    ),
    "data_failed": (
        "Note: the data could not be read, so any figure above does not come from your data.",
        "提示：数据查询未成功，以上如有数字，并非来自查询结果。",
    ),
    "not_read": (
        "Note: no data had been read, so any figure above does not come from your data.",
        "提示：以上内容写出时尚未查询数据，其中的数字并非来自查询结果。",
    ),
    "figure_mark": ("[not from the data: {figure}]", "【并非来自数据：{figure}】"),
    "unsupported_figure": (
        "Note: a marked figure above is the model's own, and is not from the data.",
        "提示：以上标出的数字由模型自行给出，并非来自查询结果。",
    ),
    "tie": (
        "Note: there is a tie for the last place. The result leaves out {count} or more tied rows.",
        "提示：最后一名有并列，至少还有 {count} 行并列的数据未包含在结果中。",
    ),
    "not_said": (
        "Note: the data was chosen by {values}, which your question does not name.",
        "提示：查询时使用了 {values}，而您的问题中没有提到它。",
    ),
    "assumed": ("Assumption: {assumption}", "假设：{assumption}"),
    "verified": ("Verified, from saved definitions: {used}", "已核实，依据已保存的定义：{used}"),
    "rows": ("These are the rows:", "查询结果如下："),
    "some_rows": (
        "These are {shown} of {rows:,} rows, with {columns} of {all_columns} columns:",
        "查询结果共 {rows:,} 行、{all_columns} 列，以下是其中 {shown} 行、{columns} 列：",
    ),
    "no_rows": ("No rows were found.", "没有查到数据。"),
    "partial": (
        "Note: only a part of the data was read, so lists and totals above may be incomplete.",
        "提示：只读取了部分数据，以上列表和合计可能不完整。",
    ),
    "one_page": ("it is only one page", "只读取了一页"),
    "one_page_of": (
        "it is only one page of a list of {total:,}",
        "只读取了一页，整个列表共 {total:,} 条",
    ),
    # The cause of a gap in the data. These keys end in its kind.
    "gap_incomplete": (
        "Rows are missing{details}, because {cause}.",
        "缺少部分行{details}：{cause}。",
    ),
    "gap_unseen": (
        "The assistant saw only the start of a result{details}.",
        "助手只看到了结果的开头部分{details}。",
    ),
    "gap_failed": ("A lookup failed{details}.", "有查询失败{details}。"),
    "gap_query": ("A calculation on the rows failed.", "对数据的计算未成功。"),
    "gap_out_of_time": ("A lookup ran out of time{details}.", "有查询超时{details}。"),
    "gap_over_limit": (
        "The turn reached its limit on calls, so {count} did not run{details}.",
        "本轮调用次数已达上限，{count} 次调用未执行{details}。",
    ),
    "gap_no_file": (
        "A chart or a file could not be made{details}.",
        "图表或文件未能生成{details}。",
    ),
    "answered_at": ("Answered at {time} ({reference}).", "回答时间：{time}（{reference}）。"),
    "export": (
        "Download {link} (rows: {rows:,}). The link works for {minutes} minutes.",
        "下载 {link}（{rows:,} 行），链接 {minutes} 分钟内有效。",
    ),
    "partial_export": (
        "Download {link} (rows: {rows:,}). It is incomplete: some rows are missing. "
        "The link works for {minutes} minutes.",
        "下载 {link}（{rows:,} 行，数据不完整，缺少部分行），链接 {minutes} 分钟内有效。",
    ),
    "saved": ("Saved {path}", "已保存 {path}"),
    "saved_partial": (
        "Saved {path}. It is incomplete: some rows are missing.",
        "已保存 {path}（数据不完整，缺少部分行）",
    ),
    "not_saved": ("{path} could not be saved: {reason}.", "无法保存 {path}：{reason}。"),
    # Writes.
    "proposal": (
        "This will change data, and has not run yet:\n\n{calls}\n\n"
        "To run it, send this as your next message, within {minutes} minutes:\n\nconfirm {code}",
        "以下操作会修改数据，尚未执行：\n\n{calls}\n\n"
        "如需执行，请在 {minutes} 分钟内将下面这行作为下一条消息发送：\n\n确认 {code}",
    ),
    "reminder": (
        "Nothing has run yet, and the write is still waiting. To run it, send this line:\n\n"
        "confirm {code}",
        "操作尚未执行，仍在等待确认。如需执行，请发送下面这行：\n\n确认 {code}",
    ),
    "reminder_without_code": (
        'Nothing has run yet, and the write is still waiting. To run it, send "confirm CODE", '
        "with the code that you were given.",
        "操作尚未执行，仍在等待确认。如需执行，请发送“确认”，后面跟上您收到的确认码。",
    ),
    "too_many": (
        "This write was not run or kept, because {count} of your proposals are already waiting. "
        'Confirm one, send "cancel CODE" for one, or wait {minutes} minutes. Then ask again.',
        "您已有 {count} 项操作等待确认，因此本次操作没有执行，也没有保留。"
        "请先确认其中一项、发送“取消”加确认码，或等待 {minutes} 分钟，然后重新提出。",
    ),
    "too_large": (
        "This write was not run or kept, because one approval holds at most {kilobytes} KB. "
        "Ask for less at a time.",
        "本次操作没有执行，也没有保留：一次确认最多包含 {kilobytes} KB 内容，请分批提出。",
    ),
    "batch": (
        "{tool}: one call for each row below ({count}), such as {request}",
        "{tool}：对下面每一行调用一次（共 {count} 行），例如 {request}",
    ),
    "shared": ("Sent with every row: {arguments}", "每一行都会发送：{arguments}"),
    "not_sent": ("{column} (not sent)", "{column}（不发送）"),
    "declined": ("Cancelled: {tools}. Nothing was changed.", "已取消：{tools}。未做任何更改。"),
    "nothing_to_decline": (
        "No write is waiting under that code. It is wrong, expired, withdrawn or already used.",
        "没有使用该确认码的待执行操作：确认码有误、已过期、已取消或已使用。",
    ),
    "withdrawn": (
        "The waiting write was withdrawn, and did not run: {tools}.",
        "等待确认的操作已撤回，没有执行：{tools}。",
    ),
    "bad_code": (
        "This message ran nothing: the code is wrong, expired or withdrawn.",
        "这条消息没有执行任何操作：确认码有误、已过期或已取消。",
    ),
    "repeated": (
        "That is the outcome of your first confirmation. It was not sent a second time.",
        "以上是首次确认的结果，操作没有重复发送。",
    ),
    "cannot_continue": (
        "The assistant could not go on after that. The outcome that is stated here still stands.",
        "助手未能继续处理，此处所述的操作结果不受影响。",
    ),
    # The outcome of a write. These keys are its verdicts.
    "done": ("Done: {tool}.", "已执行：{tool}。"),
    "failed": ("Failed: {tool}.", "执行失败：{tool}。"),
    "unknown": (
        "The outcome of {tool} is unknown: it may have taken effect. Check before you try again.",
        "{tool} 的结果未知：操作可能已经生效，请先核实再重试。",
    ),
    "skipped": ("Not run: {tool}.", "未执行：{tool}。"),
    # The outcome of many writes.
    "summary": ("{tools}: {counts}.", "{tools}：{counts}。"),
    "comma": (", ", "，"),
    "count_done": ("{count} done", "{count} 项已执行"),
    "count_failed": ("{count} failed", "{count} 项失败"),
    "count_unknown": ("{count} unknown", "{count} 项结果未知"),
    "count_skipped": ("{count} not run", "{count} 项未执行"),
    "list_done": ("Done:", "已执行："),
    "list_failed": ("Failed:", "执行失败："),
    "list_unknown": (
        "Outcome unknown: this may have taken effect. Check before you try again.",
        "结果未知：以下操作可能已经生效，请先核实再重试。",
    ),
    "list_skipped": ("Not run:", "未执行："),
}


def phrase(language: str, key: str, **values: object) -> str:
    english, chinese = _PHRASES[key]
    return (chinese if language == "zh" else english).format(**values)

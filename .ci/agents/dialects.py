"""The three model APIs that the clients speak, as far as a scripted model needs them.

Each reads the tools and the latest tool result out of a request, and streams a reply: a call of
one tool, or the words that end the turn.
"""

import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
# A tool in front of the model: its namespace, and its definition.
Offer = tuple[str | None, Json]


@dataclass
class ToolCall:
    id: str
    name: str
    args: Json
    namespace: str | None = None


def text_of(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if "text" in block)


class Anthropic:
    path = "/messages"

    def tools(self, request: Json) -> list[Offer]:
        return [(None, tool) for tool in request.get("tools", [])]

    def result(self, request: Json, call: ToolCall) -> str | None:
        for message in request["messages"]:
            for block in message["content"]:
                if isinstance(block, dict) and block.get("tool_use_id") == call.id:
                    return text_of(block["content"])
        return None

    def events(self, call: ToolCall | None) -> list[Json]:
        if call:
            block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.args)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg_{call.id if call else 'end'}",
            "type": "message",
            "model": "scripted",
        }
        message |= {"role": "assistant", "content": [], "usage": usage}
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]


class OpenAi:
    path = "/responses"

    def tools(self, request: Json) -> list[Offer]:
        found = []
        for tool in request.get("tools", []):
            if tool["type"] == "namespace":
                found += [(tool["name"], member) for member in tool["tools"]]
            elif "name" in tool:
                found.append((None, tool))
        return found

    def result(self, request: Json, call: ToolCall) -> str | None:
        for item in request["input"]:
            if item.get("call_id") == call.id and "output" in item:
                return text_of(item["output"])
        return None

    def events(self, call: ToolCall | None) -> list[Json]:
        if call:
            item = {"type": "function_call", "call_id": call.id, "name": call.name}
            item |= {"namespace": call.namespace, "arguments": json.dumps(call.args)}
        else:
            words = [{"type": "output_text", "text": "Done."}]
            item = {"type": "message", "role": "assistant", "content": words}
        response = {"id": f"resp_{call.id if call else 'end'}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class Google:
    path = ":streamGenerateContent"

    def tools(self, request: Json) -> list[Offer]:
        groups = request.get("tools", [])
        return [(None, tool) for group in groups for tool in group.get("functionDeclarations", [])]

    def result(self, request: Json, call: ToolCall) -> str | None:
        for message in request["contents"]:
            for part in message["parts"]:
                answer = part.get("functionResponse", {})
                if answer.get("id", "").endswith(call.id):
                    return "\n".join(answer["response"].values())
        return None

    def events(self, call: ToolCall | None) -> list[Json]:
        if call:
            part = {"functionCall": {"id": call.id, "name": call.name, "args": call.args}}
        else:
            part = {"text": "Done."}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate]}]


Dialect = Anthropic | OpenAi | Google

"""Runs in the peers' environment: judges a file with one library, and prints its calls per CPU-second.

Each peer gets the quickest settings found for it: the aiohttp client, uvloop, and the collector tuned as in Jurat.
"""

import asyncio
import gc
import json
import os
import sys
import time
from pathlib import Path

import openai
import uvloop


def client(url):
    return openai.AsyncOpenAI(base_url=url, api_key="none", http_client=openai.DefaultAioHttpClient())


def bare_loop(url, name, guideline):
    completions = client(url).chat.completions

    async def judge(text, context):
        messages = [{"role": "system", "content": guideline}, {"role": "user", "content": f"{context}\n{text}"}]
        reply = await completions.create(model="stand-in", messages=messages, temperature=0)
        return json.loads(reply.choices[0].message.content)["label"] == "pass"

    return judge


def autoevals(url, name, guideline):
    from autoevals import LLMClassifier
    from autoevals.oai import LLMClient

    prompt = guideline + "\n{{{context}}}\n{{{output}}}"
    scorer = LLMClassifier(
        name, prompt, {"pass": 1, "fail": 0}, model="stand-in", client=LLMClient(client(url), is_async=True)
    )

    async def judge(text, context):
        return (await scorer.eval_async(output=text, context=context)).score == 1

    return judge


def phoenix(url, name, guideline):
    from phoenix.evals import LLM, create_classifier

    llm = LLM(
        provider="openai",
        model="stand-in",
        base_url=url,
        api_key="none",
        initial_per_second_request_rate=1e6,
        async_client_kwargs={"http_client": openai.DefaultAioHttpClient()},
    )
    classifier = create_classifier(
        name=name, prompt_template=guideline + "\n{context}\n{text}", llm=llm, choices={"pass": 1, "fail": 0}
    )

    async def judge(text, context):
        return (await classifier.async_evaluate({"text": text, "context": context}))[0].score == 1

    return judge


def deepeval(url, name, guideline):
    from deepeval.metrics import GEval
    from deepeval.models import DeepEvalBaseLLM
    from deepeval.test_case import LLMTestCase, SingleTurnParams

    class OneClient(DeepEvalBaseLLM):
        """DeepEval's own model class opens a new client for every call."""

        def load_model(self):
            return client(url).chat.completions

        async def a_generate(self, prompt):
            reply = await self.model.create(model="stand-in", messages=[{"role": "user", "content": prompt}])
            return reply.choices[0].message.content

        generate = a_generate

        def get_model_name(self):
            return "stand-in"

    shown = [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT]
    metric = GEval(name, shown, evaluation_steps=[guideline], model=OneClient())

    async def judge(text, context):
        return await metric.a_measure(LLMTestCase(input=context, actual_output=text), _show_indicator=False) == 1

    return judge


async def main(peer, url, rows_file, criteria, in_flight):
    judges = [globals()[peer](url, name, guideline) for name, guideline in json.loads(criteria).items()]
    rows = [json.loads(line) for line in Path(rows_file).read_text().splitlines()]

    async def judge_all(some):
        jobs = ((judge, row) for row in some for judge in judges)

        async def work():
            for judge, row in jobs:
                assert await judge(row["text"], json.dumps(row["context"]))

        await asyncio.gather(*(work() for _ in range(int(in_flight))))

    await judge_all(rows[:200])
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    started = time.process_time()
    await judge_all(rows[200:])
    print(len(rows[200:]) * len(judges) / (time.process_time() - started), flush=True)
    os._exit(0)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))

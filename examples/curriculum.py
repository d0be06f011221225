"""Teach a hard concept by also teaching the simple ones that it is made of.

A shop ships for free to members who spend 30 or more, and to anyone who spends 80 or more, unless
the parcel is heavy. The agent gets examples only, and is never told which concept builds on which.
"""

import random

from agent import Agent

rng = random.Random(0)


def order():
    return {
        "spend": rng.randrange(0, 120, 5),
        "kilos": rng.randrange(30),
        "member": rng.random() < 0.5,
    }


def labels(spend, kilos, member):
    member_deal = member and spend >= 30
    qualifies = member_deal or spend >= 80
    return {
        "medium_order": spend >= 30,
        "large_order": spend >= 80,
        "heavy": kilos >= 20,
        "member_deal": member_deal,
        "qualifies": qualifies,
        "free_shipping": qualifies and kilos < 20,
    }


def lessons(orders):
    for _ in range(orders):
        x = order()
        for concept, y in labels(**x).items():
            yield concept, x, y


with Agent() as agent:  # In this process. `clients.Client()` has the same methods.
    agent.teach(lessons(2000))

    for node in sorted(agent.snapshot()["nodes"], key=lambda node: node["layer"]):
        if node["type"] == "concept":
            print(f"layer {node['layer']}  {node['name']}: {node.get('rule', 'no rule yet')}")

    new = [order() for _ in range(1000)]
    answers = agent.predict_many("free_shipping", new).values
    right = sum(a == labels(**x)["free_shipping"] for a, x in zip(answers, new, strict=True))
    print(f"right on {right} of 1000 new orders")

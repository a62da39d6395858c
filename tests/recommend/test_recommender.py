import json
import random
import re
from fractions import Fraction

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from listings import rule_listing
from oracle import baskets, brute_force, brute_force_rules
from refusals import refused
from repeats import examples

import tallytree
from tallytree import BudgetError
from tallytree.api.association import AssociationRules
from tallytree.cli.recommend import command
from tallytree.engine.run import Run
from tallytree.errors import InputError
from tallytree.recommend import Recommender, UnknownItemWarning, shards
from tallytree.resources.sizes import Sizes

SHOP = [["bread", "milk"], ["bread", "milk", "eggs"], ["bread", "jam"], ["milk", "eggs"], ["tea"]]
quiet = pytest.mark.filterwarnings("ignore::tallytree.recommend.UnknownItemWarning")


def rules_of(rows, min_confidence=0):
    return AssociationRules(rule_listing(rows, min_confidence=min_confidence), Run())


def check_against_a_scan(found, rows, basket, top, by, min_confidence):
    n, best = brute_force(rows, 1), {}
    for (left, right), both in brute_force_rules(rows, 1, min_confidence).items():
        confidence, lift = Fraction(both, n[left]), Fraction(both * len(rows), n[left] * n[right])
        imbalance = Fraction(abs(n[left] - n[right]), n[left] + n[right] - both)
        score = {"confidence": -confidence, "lift": -lift, "imbalance_ratio": imbalance}[by]
        for item in right - set(basket) if left <= set(basket) else ():
            key = (score, -confidence, -lift, -both, item, len(left), len(right))
            best[item] = min(key, best.get(item, key))
    assert [
        (p.score, p.confidence, p.lift, p.count, p.item, len(p.antecedent), len(p.consequent))
        for p in found
    ] == [(*(float(abs(x)) for x in key[:4]), *key[4:]) for key in sorted(best.values())[:top]]
    for pick in found:
        assert set(pick.antecedent) <= set(basket)
        assert pick.item in pick.consequent
        assert n[frozenset(pick.antecedent + pick.consequent)] == pick.count


@quiet
@given(
    baskets("abcdef", 12),
    baskets("abcdefg", 4),
    st.integers(1, 7),
    st.sampled_from(["confidence", "lift", "imbalance_ratio"]),
    st.sampled_from([0, 0.6]),
    st.booleans(),
)
def test_recommendations_equal_a_scan(rows, asked, top, by, least, cramped):
    with pytest.MonkeyPatch.context() as patch:
        if cramped:  # shards of a few rules, most of them on disk
            patch.setattr(shards, "MAKING", 10**4)
            patch.setattr(Sizes, "resident_shards", 0)
        recommender = Recommender(rules_of(rows, least), by, memory="64M")
    many = list(recommender.recommend_many([*asked, []], top))
    assert many == [recommender.recommend(basket, top) for basket in [*asked, []]]
    for found, basket in zip(many, [*asked, []], strict=True):
        check_against_a_scan(found, rows, basket, top, by, least)


@quiet
@examples(15)
@given(baskets("abcde", 8), st.sampled_from(["csv", "jsonl.gz"]))
def test_neither_the_format_nor_the_order_matters(tmp_path, rows, suffix):
    rules = rules_of([*rows, ["A"]])
    rules.write(path := tmp_path / f"rules.{suffix}", sort="lift")
    assert list(Recommender(path).recommend_many(rows)) == [rules.recommend(row) for row in rows]


def test_many_baskets_come_in_order_across_batches_and_threads():
    draw = random.Random(1)
    choices = [["bread"], ["milk", "eggs"], [], ["jam", "milk"]]
    asked = [draw.choice(choices) for _ in range(20_000)]
    recommender = Recommender(rules_of(SHOP), memory="24M", workers=2)
    answers = {tuple(basket): recommender.recommend(basket) for basket in choices}
    assert list(recommender.recommend_many(iter(asked))) == [answers[tuple(b)] for b in asked]


def test_the_search_skips_nearly_all_rules():
    draw = random.Random(1)
    rows = [draw.sample(range(60), 5) for _ in range(400)]
    recommender = Recommender(rules := rules_of(rows))
    assert all(recommender.recommend_many(rows[:100]))
    assert 0 < recommender.steps / 100 < len(rules) / 100


def test_an_unknown_item_gets_a_note_and_is_left_out():
    rules = rules_of(SHOP)
    with pytest.warns(UnknownItemWarning, match=r"'Bred' \(did you mean 'bread'\?\), 'tea'\."):
        found = rules.recommend(["Bred", "eggs", "tea"])
    assert found == rules.recommend("eggs")


@pytest.mark.filterwarnings("error")
def test_labels_are_read_as_they_are_when_mining(tmp_path):
    rules = rules_of([[7, 8], [7, 8], [9]])
    assert [pick.item for pick in rules.recommend([7, None, float("nan")])] == [8]
    rules.write(tmp_path / "rules.txt")
    recommender = Recommender(tmp_path / "rules.txt")
    expected = [("8", ("7",), ("8",), 2, 1.0, None, 1.0)]
    assert recommender.recommend([7, 7]) == recommender.recommend([" 7 "]) == expected


def test_what_cannot_work_is_refused(tmp_path):
    (rules := rules_of(SHOP)).write(tmp_path / "rules.txt")
    with refused(InputError, match="have no lift"):
        Recommender(tmp_path / "rules.txt", "lift")
    with refused(InputError, match="a path or a dataframe"):
        Recommender(SHOP)
    with refused(InputError, match="--top"):
        rules.recommend(["bread"], 0)
    rules.close()
    with refused(InputError, match="closed"):
        rules.recommend(["bread"])


def test_the_command(tmp_path):
    def run(*words):
        done = CliRunner().invoke(command, [str(tmp_path / "rules.csv"), *words])
        assert done.exit_code == 0, done.output
        return done

    rules_of(SHOP).write(tmp_path / "rules.csv")
    done = run("eggs", "bred", "--top", "1")
    assert done.stdout == "milk\teggs => milk\t2\t1\t1.667\n"
    assert "did you mean 'bread'" in done.stderr
    first = json.loads(run("eggs", "--by", "conviction", "--json").stdout.splitlines()[0])
    assert (first["item"], first["antecedent"], first["score"]) == ("milk", ["eggs"], None)
    assert "No rule leads" in run("tea").stderr


def test_the_advice_for_many_labels_works_at_once(save):
    path = save("".join(f"a{n} => b{n} (2, 0.5)\n" for n in range(40_000)), "rules.txt")
    with pytest.raises(BudgetError) as refusal:
        Recommender(path, memory="16M")
    with Recommender(path, memory=re.search(r"(\d+M) or more", refusal.value.message)[1]) as found:
        assert found.recommend(["a7"])[0].item == "b7"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("whole milk", "milk"), ("milk shaek", "milk shake"), ("oliv", "olive oil")],
)
def test_an_unknown_item_gets_the_nearest_label(typed, meant):
    rules = tallytree.mine_rules([["milk", "olive oil", "milk shake"]], 0.5, 0.5)
    with pytest.warns(UserWarning, match=f"did you mean '{meant}'\\?"):
        rules.recommend([typed])

"""Search and injection for people who do not write English."""

import pytest

from second_brain.context import selection
from second_brain.notes import find, repetition
from second_brain.search import query
from second_brain.search.terms import is_foreign, terms

# Two notes, a prompt about the first, and one that shares only everyday words with them.
CASES = {
    "Japanese": (
        "請求書の消費税は切り捨てで計算するようにしてください。",
        "デプロイする前に、ステージングで動作を確認してください。",
        "請求書の消費税はどう計算する？",
        "ボタンの色を変更して、動作を確認してください。",
    ),
    "Russian": (
        "Налог в счетах нужно всегда округлять до копеек.",
        "Пожалуйста, проверь, что всё работает на стенде, перед тем как делать релиз.",
        "как округляем налоги в счёте?",
        "пожалуйста, проверь, что кнопка работает так, как нужно",
    ),
    "Chinese": (
        "发票的税额需要四舍五入到分。",
        "请帮我检查一下，部署之前是否需要修改预发环境。",
        "发票税额怎么四舍五入？",
        "请帮我检查一下这个按钮是否需要修改",
    ),
    "Korean": (
        "청구서의 세금은 항상 반올림해서 계산해 주세요.",
        "배포하기 전에 스테이징에서 문제가 없는지 확인해 주세요.",
        "청구서 세금을 어떻게 반올림하지?",
        "버튼에 문제가 없는지 확인해 주세요",
    ),
    "Spanish": (
        "El impuesto de las facturas se redondea a centavos.",
        "Por favor, revisa que todo funciona en el servidor antes de publicar una version.",
        "como se redondea el impuesto de la factura?",
        "por favor revisa que el boton funciona en todos los navegadores",
    ),
}


def injected(memory, prompt):
    choices = selection.choose(memory, prompt, "", frozenset(), memory.encoder())
    return [choice.hit.passage.id for choice in choices if choice.given_as]


@pytest.mark.parametrize("language", CASES)
def test_a_prompt_gets_the_note_on_its_subject_and_no_other(vector_world, language):
    tax, release, related, unrelated = CASES[language]
    vector_world.page("tax", tax)
    vector_world.page("release", release)
    with vector_world.memory() as memory:
        memory.scan()
        assert injected(memory, related) == ["tax"]
        assert injected(memory, unrelated) == []


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("миграция", "Не трогай старые миграции."),
        ("платежами", "Платёж проходит за минуту."),
        ("サーバー", "本番のサーバは東京にある。"),
        ("キャッシュ", "キャッシュサーバーを再起動した。"),
        ("おすすめ", "おすすめ欄は毎晩作り直す。"),
        ("MIT", "Our packages are released under MIT."),
        ("jest", "Unit tests run in jest."),
        ("¿por qué no va jest?", "Unit tests run in jest."),
        ("¿por qué es MIT?", "Our packages are released under MIT."),
    ],
)
def test_a_word_is_found_in_another_form(memory, world, asked, written):
    world.page("right", written)
    world.page("other", "Nothing of the kind.")
    assert [hit.passage.id for hit in find.search(memory, asked, 5)] == ["right"]


@pytest.mark.parametrize(
    "prompt",
    [
        "Why does José's deploy fail?",
        "rename the con and der variables in the parser",
        'the button in the header should say "保存" when there are unsaved changes in the form',
        "fix the layout → two columns 🙏",
        "MIT",
        "DER cert vs DES key",
        "fix jest tests",
        "parse ini file",
        "non null constraint fails",
        "um deploy failing",
        "rename José García",
        "set λ to 50 μs",
    ],
)
def test_english_with_a_foreign_word_is_still_english(prompt):
    assert not is_foreign(prompt)


@pytest.mark.parametrize(
    "prompt", ["続けてください", "да, давай, продолжай", "好的，继续", "gracias, haz eso"]
)
def test_going_on_is_no_subject(prompt):
    assert not query.has_subject(prompt)


def test_a_negation_stays_a_term():
    assert "не" in terms("не используй кэш")
    assert not repetition.is_already_said("キャッシュを使わない", "キャッシュを使う")


def test_the_numbers_of_a_list_are_not_a_subject(memory, world):
    world.page("steps", "1. Собрать образ. 2. Залить в реестр. 3. Перезапустить стенд. 4. Ждать.")
    memory.scan()
    assert injected(memory, "1. почему письмо не ушло 2. кнопка серая 3. шрифт 4. отступ") == []


def test_the_english_model_is_not_asked_about_text_that_it_cannot_read(vector_world):
    with vector_world.memory() as memory:
        encoder = memory.encoder()
    assert encoder.can_read("the button is cut off in the UI")
    assert not encoder.can_read("sale torcido en la pantalla")
    assert not encoder.can_read("το κουμπί δεν φαίνεται")

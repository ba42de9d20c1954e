"""The grammar and the everyday words of languages other than English.

Without them, "please check this" in Japanese is a dozen rare terms, and fits any note that is
equally polite. They apply to queries only: the index keeps every word, negations too. Everyday
words are listed by how they begin, so that one entry covers a word's inflections.
"""

import re
import unicodedata

from second_brain.search.wordlists import FOREIGN_MARKERS, is_acronym

TOOLS = {"ini", "jest"}  # These are grammar in one language, and a subject in all others.
GRAMMAR = (FOREIGN_MARKERS - TOOLS) | frozenset(
    """al algo alli antes aqui asi bien cada cual debe deberia desde despues donde e ella ellos en
    entonces eres es esa ese eso estan estas este estos estoy fue ha han hasta hay la le les lo mas
    mi mis mucho nada ni nos o otra otro se ser si sin sobre solo son su sus tambien te tengo ti
    todas todo todos tu un unas unos ver y ya yo luego sea sean veo ves voy vez
    agora ainda ao aos apenas com da das dos ela ele em entao essa esse estao eu foi isto ja mais
    meu minha muito na nas os ou pela pelo qual quando sao sem seu sua tem tudo vai vc
    alors au aussi aux c ca cela ces cet comme comment d deja donc elle encore et etre il ils j l
    leur m ma meme mes moi mon n ne ont par plus qu quand quel quelle quoi s sa sans ses suis t toi
    tous tout tres va
    adesso anche ancora ci cosa dal dei delle degli di dove fra gli ho io ma mio nel nella ogni ora
    per piu poi quale quello sul sulla tra tutti tutto
    aber alle als auch aus bei bis dann dass dem den denn der des die diese dieser dieses doch du
    einem einen einer er fur gibt hat hier im kann kannst kein keine mal man mich mir muss nach
    noch nur oder schon sich sie sind so soll um uns vom von vor war warum wenn werden wie wir wo zu
    zum zur
    а без бы был была были было будет будут быть в вам вас ваш вообще во вот все всего всем всех
    всю вся вы где да давай давайте даже для до должен должна должно должны его ее ей если есть еще
    же за зачем здесь и из или им именно их к каждый как какая какие какое какой когда который
    которая которые которое кто куда ли либо лишь меня мне мной мог могу могут может можем можешь
    можно мой моя мои мы на над надо нам нас наш наша наши не него нее нет нету ни нибудь них ничего
    но ну нужен нужна нужно нужны о об он она они оно от очень перед по под пожалуйста пока после
    потом потому почему при про просто раз с сам свой себе себя сейчас сколько со сюда так такая
    также такие такое такой там твой те тебе тебя тем теперь то тобой тогда того тоже только том тот
    тут ты у уже хочу чего чем через что чтоб чтобы эта эти этим этих это этого этой этом этот эту я
    але буде від вже для що щоб це цей ця чи чому як який якщо""".split()
)

EVERYDAY = frozenset(
    """actualiz agreg anad aparec archiv arregl ayud bueno busc cambi codig comprob comprueb continu
    correct correg corrig crea dame deja dime ejecut elimin entiend error escrib explic fall falt
    favor ficher forma funcion gracia guard haga hace haz hecho hola implement intent lanza line
    manera mejor mira mism modific mostr muestr necesit nuev parec pon probl proyect prueb pued
    quier quit realiz revis segu sigu sube tien usa utiliz vale vamos verific
    actual cosa ejempl empez empiez primer
    adicion ajud alter arquiv atualiz coisa cria erro faca faz melhor mud novo obrigad pode precis
    projet quer rod test
    ajout besoin chang chose corrig cree demand dois doit erreur essa fai faut fichier fonction lanc
    march merci mett modifi nouve peu pourr regard supprim utilis veu voi
    aggior aggiun bene contro devi devo fare grazie miglior nuov poss progett prova puoi vogli vorre
    ander ausfuhr bitte danke datei erstell fehler fuge funktion geht hinzu mach neu projekt pruf
    schau zeig
    больш будем верн взя вид вопрос выполн выпуст говор готов дай дальш дел добав друг дума задач
    закоммит запуск запуст запуш зна измен исполь исправ код коммит лучш напиш напис начн начин
    нормальн нов обнов объясн один одн ответ отличн ошиб перв подскаж покаж получ помо поним поня
    поправ попроб посмотр правильн привет пример проблем провер продолж проект работ равно разбер
    расскаж реализ результат реш сдела скаж следующ смотр снова созда спасибо строк тест убер убра
    удал установ файл функци хорош буду важн текущ""".split()
)
# What is left of a Latin word after a listed beginning. A longer rest makes it another word.
LONGEST_ENDING = 5

EVERYDAY_KATAKANA = frozenset(
    """アップデート アプリ インストール エラ オッケ クラス コマンド コミット コメント コード
    サポート タスク チェック テスト データ デバッグ ドキュメント バグ バージョン ビルド ファイル
    フォルダ ブランチ プッシュ プラン プルリク プログラム プロジェクト ベスト ページ マージ
    メソッド メッセージ ユーザ リファクタリング リポジトリ レビュ ログ""".split()
)
EVERYDAY_PAIRS = frozenset(
    """一度 一応 一旦 以上 以下 以外 作成 作業 使用 保存 修正 全体 全部 内容 再度 処理 出力 出来
    利用 削除 別途 動作 原因 参考 反映 可能 問題 場合 変更 失敗 完了 実施 実行 実装 対応 対象 導入
    必要 情報 感謝 成功 指摘 提案 改善 整理 方法 既存 普通 更新 最初 最後 最新 本当 検討 概要 機能
    正常 準備 状態 状況 現在 現状 理由 理解 発生 確認 終了 結果 自体 自分 表示 解決 記載 設定 詳細
    説明 調整 調査 質問 起動 追加 適切 部分 開始 開発 関数 関連 今回 今後 大丈 丈夫 一緒 存在 指定
    取得 一下 一个 一些 一样 一直 一点 不是 不要 不能 不用 为什 什么 之前 之后 代码 以及 优化 但是
    使用 修复 修改 先把 全部 具体 内容 出现 分析 创建 删除 刚才 功能 加入 可以 可能 启动 告诉 命令
    哪些 因为 增加 处理 如何 如果 存在 完成 完整 实现 应该 建议 开始 当前 怎么 情况 成功 所以 所有
    执行 报错 按照 接下 提交 提供 支持 文件 方式 是否 显示 时候 更新 有些 根据 检查 正常 正确 没有
    测试 添加 然后 现在 生成 目前 直接 相关 看看 知道 确认 继续 结果 能否 自己 解决 解释 设置 详细
    说明 谢谢 还是 还有 这个 这些 这样 这里 进行 运行 那个 那么 部分 里面 重新 错误 问题 需要 项目
    已经 或者 东西 觉得 希望 帮忙 地方 一個 一樣 為什 什麼 之後 代碼 優化 修復 具體 內容 出現 建立
    刪除 剛才 啟動 告訴 因為 處理 實現 實作 應該 建議 當前 怎麼 情況 執行 檔案 顯示 時候 根據 檢查
    正確 沒有 測試 然後 相關 繼續 解釋 設置 說明 謝謝 還是 還有 這個 這些 這樣 這裡 進行 運行 那個
    那麼 裡面 錯誤 專案 已經 東西 覺得 幫忙 程式 新增 감사 같은 같아 계속 그것 그거 그냥 그래 그럼
    그리 내가 너무 다시 다음 만들 모든 문제 변경 부탁 사용 삭제 설명 수정 실행 아니 알려 어떻 에러
    여기 오류 우리 이거 이것 이렇 이제 있는 있어 작성 작업 주세 지금 진행 추가 커밋 코드 테스 파일
    필요 하고 하는 합니 해서 해주 해줘 현재 확인 않는 않아 없는 없어 없이 전에 하기 하지
    후에""".split()
)
CHINESE_GRAMMAR = (
    "的了吗嗎呢吧啊呀我你您他她它们們是在和与與或把被给給请請"
    "帮幫这這那就都也还還又很太不没沒有个個些么麼要让讓从從到"
)

HAN, HIRAGANA, HANGUL = "\u3400-\u9fff", "\u3041-\u309f", "\uac00-\ud7af"
HAN_RUN = re.compile(f"([{HAN}]+)([{HIRAGANA}]?)")
PARTICLES = "がのにはをもでとやへ"
# A text is foreign from this share of its words on. The rest is often names from the code.
FOREIGN_SHARE = 0.2


def is_in_other_letters(text: str) -> bool:
    """Whether enough of the words have letters that English lacks."""
    unspaced = len(re.findall(f"[\u3041-\u30ff{HAN}]", text)) / 2
    spaced = re.sub(f"[\u3000-\u30ff{HAN}]", " ", text).split()
    spelled = [letters for word in spaced if (letters := "".join(filter(str.isalpha, word)))]
    # Names and one more accented word do not make a sentence foreign.
    other = [word for word in spelled if not word.isascii() and not _is_symbol(word)]
    is_accented = not unspaced and all(_plain(word).isascii() for word in other)
    if is_accented and sum(not word.istitle() for word in other) <= 1:
        return False
    return unspaced + len(other) > FOREIGN_SHARE * (unspaced + len(spelled))


def _is_symbol(word: str) -> bool:
    """Such as λ, Δt and μs."""
    return len(word) < 3 and "\u0370" <= word[0] < "\u0400"


def without_grammar(text: str, *, is_latin: bool) -> str:
    """The words that carry meaning, with spaces between them in Chinese and Japanese too."""
    text = unicodedata.normalize("NFKC", text)
    is_japanese = bool(re.search("[\u3041-\u30ff]", text))
    text = HAN_RUN.sub(lambda run: f" {_cut(run[1], run[2], is_japanese)} ", text)
    # Hiragana spells endings and particles. Only that which `_cut` has kept follows a kanji now.
    text = re.sub(f"(?<![{HAN}])[{HIRAGANA}][{HIRAGANA}ー]*", " ", text)
    # A Korean word begins with its stem, which most often has two syllables.
    text = re.sub(f"([{HANGUL}]{{1,2}})[{HANGUL}]*", r" \1 ", text)

    # A lone digit most often numbers the items of a request.
    text = re.sub(r"(?<![\w.\-])\d(?![.\-]?\w)", "", text)

    def unless_grammar(word: re.Match[str]) -> str:
        is_grammar = (is_latin or not word[0].isascii()) and _plain(word[0]) in GRAMMAR
        return "" if is_grammar and not is_acronym(word[0], text) else word[0]

    return re.sub(r"(?<![\w.\-])[^\W\d_]+(?![.\-]?\w)", unless_grammar, text)


def _cut(run: str, ending: str, is_japanese: bool) -> str:
    """Guess the words in a run of Chinese characters, so that each counts once."""
    if len(run) == 1 and is_japanese:
        return run + ending if ending and ending not in PARTICLES else ""
    pieces, at = [""], 0
    while at < len(run):
        if run[at : at + 2] in EVERYDAY_PAIRS:
            pieces += [run[at : at + 2], ""]
            at += 1
        elif not is_japanese and run[at] in CHINESE_GRAMMAR:
            pieces.append("")
        else:
            pieces[-1] += run[at]
        at += 1
    # Most words have two characters. In a long piece with an odd number, any pair may be one.
    return " ".join(
        piece[n : n + 2]
        for piece in pieces
        for n in range(0, len(piece) - 1, 1 if len(piece) % 2 and len(piece) > 3 else 2)
    )


def is_everyday(word: str) -> bool:
    """Whether a lower-case word of a foreign text says nothing of its subject."""
    if re.match(f"[{HAN}{HANGUL}]", word):
        return len(word) < 2 or word in EVERYDAY_PAIRS or bool(re.search(f"[{HIRAGANA}]", word))
    if re.match("[\u30a1-\u30ff]", word):
        return word in EVERYDAY_KATAKANA or len(word) < 2
    plain = _plain(word)
    # In a language that has no list here, the shortest words are the likeliest to be grammar.
    if not word.isascii() and len(word) < 3:
        return True
    shortest = max(1, len(plain) - LONGEST_ENDING) if plain.isascii() else 1
    return plain.isalpha() and any(plain[:n] in EVERYDAY for n in range(shortest, len(plain) + 1))


def _plain(word: str) -> str:
    """In lower case, and without the accents that people leave out when they type fast."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.lower()))
    return bare if bare.isascii() else word.lower().replace("ё", "е")

"""Prose into words, in any script."""

import unicodedata

import regex

from exactvec.text.corpus.stream import SENTENCE_END

# Normalising sorts a run of combining marks in quadratic time, so any beyond these are dropped.
MAX_MARKS = 255

# Chinese characters and hiragana stand alone, and katakana in runs, as in Unicode's default rules.
_SINGLE = r"[\p{Han}\p{Hiragana}]"
_KATAKANA = r"[\p{Katakana}ーｰ]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_SINGLE}--{_KATAKANA}]"
# Marks, and the zero-width joiners of Persian and Indic scripts, belong to the letter before.
_RUN = rf"{_LETTER}(?:{_LETTER}|[\p{{M}}\u200c\u200d])*"
_JOINER = r"(?:['_]|(?<=\d)[.,](?=\d))"
_WORD = rf"{_RUN}(?:{_JOINER}{_RUN})*|{_SINGLE}\p{{M}}*|(?:{_KATAKANA}\p{{M}}*)+"
# An ASCII stop must end its string, so that example.com is within one sentence.
_STOP = r"[.!?](?=[^\w.!?]*$)|[\p{Sentence_Terminal}--\p{ASCII}]"
_EXCESS_MARKS = regex.compile(rf"(\p{{M}}{{{MAX_MARKS}}})\p{{M}}+")
_WORDS = regex.compile(_WORD, regex.V1)
_WORDS_AND_STOPS = regex.compile(f"({_WORD})|{_STOP}", regex.V1)
# Soft hyphens and direction marks are invisible. The dotted capital I would lower to two letters.
_SPELLING = str.maketrans("’İ", "'i", "\u00ad\u200e\u200f\u2060\ufeff")


def split_words(string: str, sentences: bool) -> list[str]:
    """The words of a string that has no ASCII white space and, if asked, each SENTENCE_END."""
    if not string.isascii():
        string = _nfc(_nfc(string).translate(_SPELLING).lower())  # Lowering can undo NFC.
    elif (string := string.lower()).isalnum():
        return [string]
    if sentences:
        return [word or SENTENCE_END for word in _WORDS_AND_STOPS.findall(string)]
    return list(_WORDS.findall(string))


def _nfc(string: str) -> str:
    capped = _EXCESS_MARKS.sub(r"\1", string) if len(string) > MAX_MARKS else string
    return unicodedata.normalize("NFC", capped)

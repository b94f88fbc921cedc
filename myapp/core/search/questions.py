"""The words of a question that matter, and where a text has them in any of their forms.

The index holds whole words. A word's forms are looked up by the start that they share and then told
apart by their stems, so choosing another language needs no new index.
"""

import re
from collections import Counter
from dataclasses import dataclass
from os.path import commonprefix

from Stemmer import Stemmer, algorithms

from myapp.core.search.terms import MAX_QUERY_TERMS, fold, is_unspaced, query_terms

LANGUAGES = [name for name in algorithms() if "porter" not in name]

# From this length on, a word also matches the words that start with it.
_PREFIX_LENGTH = 4
# Words that only frame a question. In other languages, being frequent makes them count for little.
_FRAMING = {
    "english": """a about after am an and any are as at be been before being but by can could d did do does
        doing for from get gets got had has have how i if in into is it its ll m many may me much must my
        need of on or our re s should so someone t that the their them there these they this to too us ve
        was we were what when where which who whom whose why will with would you your""",
    "dutch": """aan als bij dat de die dit een en er heb hebben heeft het hoe hoeveel ik in is je kan krijg
        mag me met mijn moet naar of om ons onze op te van voor waar waarom wanneer wat we welke wie zijn""",
    "french": """a au aux avec ce combien comment d dans de des dois du en est et il j je l la le les ma me
        mes mon nos notre nous on ou par peut peux pour pourquoi puis qu quand que quel quelle qui quoi se
        sont sur un une y""",
    "german": """am an auf bei bekomme darf das dem den der des die ein eine einen es fur gibt habe ich im in
        ist kann man mein meine mich mir mit muss oder sind und von wann warum was welche wer werden wie wir
        wird wo zu zum zur""",
    "italian": """a al che chi ci come con cosa da del della devo di dove e gli ho i il in l la le lo mi mia
        mio o per perche posso qual quale quando quanti quanto si sono un una""",
    "portuguese": """a ao as com como da de devo do e em eu me meu minha na no o onde os ou para por posso
        qual quando quanto quantos que quem sao se um uma""",
    "spanish": """a al como con cual cuando cuanto cuantos de debo del donde el en es hay la las lo los me mi
        mis o para por puedo que quien se son tengo un una y""",
}


@dataclass(frozen=True, eq=False)
class Word:
    typed: str
    stem: str
    # What its forms start with.
    start: str


class Question:
    """For one request: a stemmer may not be shared between threads."""

    def __init__(self, query: str, language: str) -> None:
        self._stemmer = Stemmer(language)
        terms, framing = query_terms(query, most=None), set(_FRAMING.get(language, "").split())
        telling = [term for term in terms if term not in framing] or terms
        self.is_sentence = len(telling) < len(terms) or query.endswith(("?", "？"))
        words = {word.stem: word for word in map(self._word, telling)}
        self.words = list(words.values())[:MAX_QUERY_TERMS]
        self.is_cut = len(words) > MAX_QUERY_TERMS
        starts = sorted({word.start for word in self.words})
        spaced = "|".join(re.escape(start) for start in starts if not is_unspaced(start))
        self._unspaced = [start for start in starts if is_unspaced(start)]
        self._spaced = re.compile(rf"\b(?:{spaced or '(?!)'})\w*")
        self._words_of: dict[str, list[Word]] = {}

    def count(self, text: str) -> Counter[Word]:
        """How often the text has each word, in any form."""
        folded, counts = fold(text), Counter[Word]()
        forms = self._spaced.findall(folded)
        forms += [pair for pair in self._unspaced for _ in range(folded.count(pair))]
        for form, times in Counter(forms).items():
            if form not in self._words_of:
                self._words_of[form] = self._matching(form)
            for word in self._words_of[form]:
                counts[word] += times
        return counts

    @property
    def forms_met(self) -> list[str]:
        """In all the texts counted so far, for marking them."""
        return [form for form, words in self._words_of.items() if words]

    def _matching(self, form: str) -> list[Word]:
        stem = self._stemmer.stemWord(form)
        return [
            word
            for word in self.words
            if stem == word.stem
            or (len(word.typed) >= _PREFIX_LENGTH and form.startswith(word.typed))
        ]

    def _word(self, typed: str) -> Word:
        stem = self._stemmer.stemWord(typed)
        start = commonprefix([typed, stem]) or typed  # noqa: RUF071 (these are words)
        # Such a last letter changes with the form: hire and hiring, study and studies.
        if len(start) >= _PREFIX_LENGTH and start[-1] in "eiy":
            start = start[:-1]
        return Word(typed, stem, start)

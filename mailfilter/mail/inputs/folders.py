"""Decide what a user's folders teach, on disk and over IMAP alike."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mailfilter.mail.inputs.sources import Item
from mailfilter.mail.stamp import Raw
from mailfilter.settings import Settings

FolderPath = tuple[str, ...]

# What mail programs and providers call these folders. The Sieve recipe has the same lists.
JUNK_NAMES = """Junk|Junk E-mail|Junk Email|Junk Mail|Junkmail|Spam|Bulk|Bulk Mail|Junk-E-Mail
    |Spamverdacht|Courrier indésirable|Indésirables|Pourriel|Pourriels|Correo no deseado|No deseado
    |Correo basura|Posta indesiderata|Indesiderata|Lixo Eletrônico|Lixo Eletrónico
    |Ongewenste e-mail|Ongewenst|Skräppost|Uønsket post|Søppelpost|Roskaposti|Wiadomości-śmieci
    |Nevyžádaná pošta|Levélszemét|Önemsiz|Ανεπιθύμητα|Спам|Нежелательная почта|垃圾邮件|垃圾郵件
    |迷惑メール|스팸|스팸함|정크 메일
    |Thư rác|דואר זבל|Nevyžiadaná pošta|Neželjena pošta|จดหมายขยะ|الرسائل غير المرغوب فيها"""
TRASH_NAMES = """Trash|Bin|Deleted|Deleted Items|Deleted Messages|Papierkorb|Gelöscht
    |Gelöschte Elemente|Gelöschte Objekte|Corbeille|Éléments supprimés|Papelera
    |Elementos eliminados|Cestino|Posta eliminata|Lixeira|Itens Excluídos|Itens Eliminados
    |Prullenbak|Prullenmand|Verwijderde items|Papperskorg|Papperskorgen|Borttagna objekt|Papirkurv
    |Slettet post|Roskakori|Kosz|Elementy usunięte|Koš|Odstraněná pošta|Kuka|Çöp Kutusu|Κάδος
    |Корзина|Удаленные|已删除|已删除邮件|垃圾桶|ゴミ箱|ごみ箱|削除済みアイテム|휴지통
    |Kôš|Coș de gunoi|Кошик|Кошче|Otpad|Sampah|Thùng rác|אשפה|ถังขยะ|المهملات|ट्रैश"""
DRAFT_NAMES = """Drafts|Draft|Templates|Entwürfe|Brouillons|Borradores|Bozze|Rascunhos|Concepten
    |Utkast|Kladder|Luonnokset|Kopie robocze|Wersje robocze|Koncepty|Piszkozatok|Taslaklar
    |Πρόχειρα|Черновики|草稿|草稿箱|下書き|임시보관함"""

_VERDICT_OR_END = re.compile(rb"^(?:X-Mailfilter-Verdict:[ \t]*(\w+)|\r?$)", re.I | re.M)


@dataclass
class LabelledMail:
    """The mail of one label, to be read once."""

    items: Iterator[Item]
    size: int  # at most; it lets the caller mix the labels evenly

    def __iter__(self) -> Iterator[Item]:
        return self.items


class Role(NamedTuple):
    label: str | None  # None: the folder teaches nothing
    reason: str

    def describe(self, path: FolderPath) -> str:
        reason = f" ({self.reason})" if self.reason else ""
        return f"{'/'.join(path)}: {self.label or 'skipped'}{reason}"


VIEW = Role(None, "virtual")  # it shows the mail of other folders again, junk perhaps included

_BY_SPECIAL_USE = {
    "\\junk": Role("spam", "junk"),
    "\\trash": Role(None, "trash"),
    "\\drafts": Role(None, "drafts"),
    "\\all": VIEW,
    "\\flagged": VIEW,
}


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


_BY_NAME = {
    _key(name): _BY_SPECIAL_USE[use]
    for use, names in (("\\junk", JUNK_NAMES), ("\\trash", TRASH_NAMES), ("\\drafts", DRAFT_NAMES))
    for name in names.split("|")
}


def is_usual_name(name: str) -> bool:
    """Whether most accounts have a folder of this name."""
    return _key(name) == "inbox" or _key(name) in _BY_NAME


class FolderRoles:
    """A folder takes the role of its outermost ancestor that has one, or else is ham."""

    def __init__(self, special_uses: Mapping[FolderPath, Iterable[str]], settings: Settings):
        self._declared = {
            _keys(path): _BY_SPECIAL_USE[use.lower()]
            for path, uses in special_uses.items()
            for use in uses
            if use.lower() in _BY_SPECIAL_USE
        }
        self._configured = {
            _keys(name.split("/")): role
            for names, role in (
                (settings.junk_folders, Role("spam", "junk_folders")),
                (settings.skip_folders, Role(None, "skip_folders")),
            )
            for name in names
        }

    def role_of(self, path: FolderPath) -> Role:
        keys = _keys(path)
        ancestors = [keys[: depth + 1] for depth in range(len(keys))]
        for ancestor in reversed(ancestors):
            if ancestor in self._configured:
                return self._configured[ancestor]
        for ancestor in ancestors:
            if ancestor in self._declared:
                return self._declared[ancestor]
            if role := _BY_NAME.get(ancestor[-1]):
                if role.label and len(ancestor) > 1:
                    # "Projects/Spam" may hold spam, or good mail about spam.
                    return Role(None, "perhaps junk: name it in junk_folders if so")
                return role
        return Role("ham", "")


def _keys(path: Iterable[str]) -> FolderPath:
    """The path as it is compared, without the prefix under which some servers put all folders."""
    keys = tuple(map(_key, path))
    return keys[1:] if len(keys) > 1 and keys[0] in ("inbox", "[gmail]", "[googlemail]") else keys


def lies_where_we_put_it(raw: Raw, label: str) -> bool:
    """Whether our verdict explains the folder. If nobody has read it, it must teach nothing."""
    found = _VERDICT_OR_END.search(raw)
    if not found or not found[1]:
        return False
    return (found[1].lower() == b"spam") == (label == "spam")

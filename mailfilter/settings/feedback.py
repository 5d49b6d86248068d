"""Settings of the ways in which users send corrections."""

from dataclasses import dataclass

from mailfilter.settings.field import setting


@dataclass(frozen=True, kw_only=True)
class FeedbackSettings:
    """Users and feedback"""

    login_domain: str = setting("", "The domain of users whose login has no `@`")
    user_aliases: tuple[str, ...] = setting(
        (), "Other logins or addresses of your users, each as `name=ann@example.org`"
    )
    recipient_delimiter: str = setting(
        "+", "Characters that start an address extension: `ann+lists@` is the user `ann@`"
    )
    spam_addresses: tuple[str, ...] = setting(
        (), "Addresses to which users who have logged in forward spam as an attachment"
    )
    ham_addresses: tuple[str, ...] = setting((), "The same for good mail")
    trap_addresses: tuple[str, ...] = setting(
        (), "Addresses that nobody uses, so that all mail to them is learned as spam"
    )
    learn_answered: bool = setting(True, "Learn mail that a logged-in user answers as ham")
    learn_unmoved: bool = setting(
        True, "Learn from mail that nobody has moved after a day, where the model is sure of it"
    )
    feedback_spool: str = setting(
        "",
        "The folder in which mail that users moved waits to be learned. Empty means the"
        " database's path with `.spool` added",
        path=True,
    )
    spool_accounts: tuple[str, ...] = setting(
        ("vmail", "mail"),
        "System accounts (names or numbers) that may report any user's moves, such as the one"
        " that Dovecot uses for all mailboxes. Root and the service always may",
    )
    junk_folders: tuple[str, ...] = setting(
        (), "Further folders that `--mailbox` and `--imap` take as spam, such as `Work/Adverts`"
    )
    skip_folders: tuple[str, ...] = setting((), "Further folders that training leaves out")
    imap_password: str = setting(
        "", "The password for `--imap`. Empty means that the terminal asks", secret=True
    )
    imap_token: str = setting(
        "", "An OAuth2 access token, which `--imap` sends in place of a password", secret=True
    )

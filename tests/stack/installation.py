"""mailfilter installed in a MailStack from the recipes, as the manual describes."""

import pwd
import shutil
import subprocess
from contextlib import contextmanager
from email import message_from_bytes

from tests.support import needs
from tests.support.command import run, run_json
from tests.support.daemon import Daemon, wait_until
from tests.support.mailstack import REPOSITORY, MailStack

SIZE_LIMIT = 200_000
# For each position: mailfilter.toml, then the additions to main.cf and master.cf.
RECIPES = {
    "milter": ("contrib/mailfilter.toml", "milter/postfix-main.cf", None),
    "front": ("contrib/postfix/front/mailfilter.toml", None, "contrib/postfix/front/master.cf"),
    "proxy-filter": (
        "contrib/postfix/proxy-filter/mailfilter.toml",
        None,
        "contrib/postfix/proxy-filter/master.cf",
    ),
    "content-filter": (
        "contrib/postfix/content-filter/mailfilter.toml",
        None,
        "contrib/postfix/content-filter/master.cf",
    ),
    "lmtp": ("contrib/postfix/lmtp/mailfilter.toml", "contrib/postfix/lmtp/main.cf", None),
}


def make_folders(stack):
    """As systemd-tmpfiles would, with root for the service's account."""
    recipe = (REPOSITORY / "contrib/systemd/tmpfiles.conf").read_text()
    for line in recipe.splitlines():
        if line.startswith("d "):
            _, path, mode, *owners = line.split()
            owners = [name.replace("mailfilter", "root") for name in owners]
            stack.make_folder(path, *owners, int(mode, 8))


def run_as(account, command, **options):
    entry = pwd.getpwnam(account)
    return subprocess.run(
        command, user=entry.pw_uid, group=entry.pw_gid, extra_groups=[], **options
    )


class Installation(MailStack):
    def set_up(self, position, trained_db, added_settings=""):
        self.position = position
        settings, *postfix = RECIPES[position]
        make_folders(self)
        shutil.copy(trained_db, self.path("/var/lib/mailfilter/mailfilter.db"))
        text = self.localised(settings).replace("example.org", "example.test") + added_settings
        self.config = self.write("/etc/mailfilter/mailfilter.toml", text)
        self.start_dovecot()
        main_cf, master_cf = (self.localised(recipe) if recipe else "" for recipe in postfix)
        main_cf += f"message_size_limit = {SIZE_LIMIT}\n"
        self.start_postfix(main_cf, master_cf, takes_port_25=position != "front")
        self.daemon = Daemon(None, config=self.config)

    def command(self, *arguments, **options):
        return run("--config", self.config, *arguments, **options)

    def command_json(self, *arguments, **options):
        return run_json("--config", self.config, *arguments, **options)

    @contextmanager
    def daemon_stopped(self):
        self.daemon.stop()
        try:
            yield
        finally:
            self.daemon.start()

    @contextmanager
    def settings_added(self, lines):
        settings = self.config.read_text()
        self.config.write_text(settings + lines)
        try:
            self.daemon.reload()
            yield
        finally:
            self.config.write_text(settings)
            self.daemon.reload()

    def flush_queue(self):
        postqueue = needs.program("postqueue")
        subprocess.run([postqueue, "-c", self.path("/etc/postfix"), "-f"], check=True)

    def wait_for_lessons(self):
        spool = self.path("/var/spool/mailfilter")
        wait_until(lambda: not list(spool.glob("*.lesson")), 60)
        assert list(spool.iterdir()) == [], self.daemon.log

    def arrival(self, raw, user):
        """Send the message from outside; returns the folder and the headers of the user's copy."""
        self.send(raw, [user])
        folder, _, stored = self.wait_for_mail(user, raw)
        return folder, message_from_bytes(stored)


@contextmanager
def installed(position, trained_db, added_settings=""):
    with Installation() as site:
        site.set_up(position, trained_db, added_settings)
        with site.daemon:
            yield site

# At delivery, after the user's own script: file spam in the user's junk folder, whatever its
# name. Dovecot does not come here for mail that the user's script has filed itself.
require ["fileinto", "mailbox", "special-use"];

if header :is "X-Mailfilter-Verdict" "spam" {
  fileinto :specialuse "\\Junk" :create "Junk";
  stop;
}

# When a user moves or copies a message, teach its folder to the model "folders".
# mailfilter itself leaves out moves to junk, trash, drafts and sent mail.
require ["copy", "environment", "imapsieve", "variables", "vnd.dovecot.pipe"];

if environment :is "imap.cause" "APPEND" {
  stop;
}
if environment :matches "imap.user" "*" {
  set "user" "${1}";
}
if environment :matches "imap.mailbox" "*" {
  # A link to mailfilter-feedback: Sieve will not pipe to one name twice.
  pipe :copy "mailfilter-category" ["${1}", "${user}", "folders"];
}

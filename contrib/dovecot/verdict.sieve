# At delivery, before the user's own script: put this user's own verdict on their copy.
# The scan saw aliases rather than users, and wrote one verdict for all recipients.
require ["editheader", "variables", "vnd.dovecot.execute"];

if header :matches "X-Mailfilter-Action" "*" {
  set "action" "${1}";
}
if header :matches "X-Mailfilter-Verdict" "*" {
  set "stamped" "${1}";
}
if header :matches "X-Mailfilter-Id" "*" {
  # A test, so that with the daemon down or slow the message keeps the verdict that it has.
  if execute :output "answer" "mailfilter-verdict" ["${1}", "${stamped}", "${action}"] {
    if string :matches "${answer}" "*|*" {
      deleteheader "X-Mailfilter-Verdict";
      deleteheader "X-Spam-Status";
      deleteheader "X-Spam-Flag";
      if string :is "${1}" "spam" {
        addheader "X-Spam-Flag" "YES";
      }
      addheader "X-Spam-Status" "${2}";
      addheader "X-Mailfilter-Verdict" "${1}";
    }
  }
}

# The user's script sees spam too, and must send no vacation reply to its forged sender.
# Dovecot 2.3 overlooks an added Precedence or Auto-Submitted, but heeds the headers of lists.
if header :is "X-Mailfilter-Verdict" "spam" {
  addheader "List-Owner" "(none: no automatic replies to spam)";
}

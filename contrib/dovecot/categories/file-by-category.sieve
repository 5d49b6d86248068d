# At delivery: file mail in the folder that the model "folders" names, if that folder exists.
require ["fileinto", "mailbox", "variables"];

if header :is "X-Mailfilter-Verdict" "spam" {
  stop;
}
if header :matches "X-Mailfilter-Category-folders" "*" {
  set "folder" "${1}";
  # Labels have "/" between levels, where many servers have ".".
  if string :matches "${folder}" "*/*/*/*" {
    set "dotted" "${1}.${2}.${3}.${4}";
  } elsif string :matches "${folder}" "*/*/*" {
    set "dotted" "${1}.${2}.${3}";
  } elsif string :matches "${folder}" "*/*" {
    set "dotted" "${1}.${2}";
  } else {
    set "dotted" "${folder}";
  }

  if mailboxexists "${dotted}" {
    fileinto "${dotted}";
  } elsif mailboxexists "INBOX.${dotted}" {
    fileinto "INBOX.${dotted}";
  } elsif mailboxexists "${folder}" {
    fileinto "${folder}";
  }
}

# When a user moves, copies or uploads a message: into junk teaches spam, out of junk teaches ham.
# Deleting teaches nothing, and neither does a move between junk and its subfolders.
require ["copy", "environment", "imapsieve", "regex", "special-use", "variables",
         "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

# A folder is known by its special use, or else by one of these names.
set "junk_names" "
  |Junk|Junk E-mail|Junk Email|Junk Mail|Junkmail|Spam|Bulk|Bulk Mail|Junk-E-Mail|
  |Spamverdacht|Courrier indésirable|Indésirables|Pourriel|Pourriels|
  |Correo no deseado|No deseado|Correo basura|Posta indesiderata|Indesiderata|
  |Lixo Eletrônico|Lixo Eletrónico|Ongewenste e-mail|Ongewenst|Skräppost|
  |Uønsket post|Søppelpost|Roskaposti|Wiadomości-śmieci|Nevyžádaná pošta|
  |Levélszemét|Önemsiz|Ανεπιθύμητα|Спам|Нежелательная почта|垃圾邮件|垃圾郵件|迷惑メール|스팸|스팸함|
  |정크 메일|
  |Thư rác|דואר זבל|Nevyžiadaná pošta|Neželjena pošta|จดหมายขยะ|الرسائل غير المرغوب فيها|";
set "trash_names" "
  |Trash|Bin|Deleted|Deleted Items|Deleted Messages|Papierkorb|Gelöscht|
  |Gelöschte Elemente|Gelöschte Objekte|Corbeille|Éléments supprimés|Papelera|
  |Elementos eliminados|Cestino|Posta eliminata|Lixeira|Itens Excluídos|
  |Itens Eliminados|Prullenbak|Prullenmand|Verwijderde items|Papperskorg|Papperskorgen|
  |Borttagna objekt|Papirkurv|Slettet post|Roskakori|Kosz|Elementy usunięte|Koš|
  |Odstraněná pošta|Kuka|Çöp Kutusu|Κάδος|Корзина|Удаленные|已删除|已删除邮件|垃圾桶|ゴミ箱|ごみ箱|
  |削除済みアイテム|휴지통|
  |Kôš|Coș de gunoi|Кошик|Кошче|Otpad|Sampah|Thùng rác|אשפה|ถังขยะ|المهملات|ट्रैश|";

if environment :matches "imap.user" "*" {
  set "user" "${1}";
}

# Subfolders go with their top folder, ${1}, whose name is ${3}: some servers put "INBOX." first.
if environment :regex "vnd.dovecot.mailbox-from" "^((INBOX[./])?([^./]+)).*" {
  if anyof (specialuse_exists "${0}" "\\Junk", specialuse_exists "${1}" "\\Junk",
            string :comparator "i;ascii-casemap" :contains "${junk_names}" "|${3}|") {
    set "from" "junk";
  }
}
if environment :regex "imap.mailbox" "^((INBOX[./])?([^./]+)).*" {
  if anyof (specialuse_exists "${0}" "\\Junk", specialuse_exists "${1}" "\\Junk",
            string :comparator "i;ascii-casemap" :contains "${junk_names}" "|${3}|") {
    set "to" "junk";
  } elsif anyof (specialuse_exists "${0}" "\\Trash", specialuse_exists "${1}" "\\Trash",
                 string :comparator "i;ascii-casemap" :contains "${trash_names}" "|${3}|") {
    stop;
  }
}

# Outlook moves a message by uploading it again, but so does a migration. The daemon tells them
# apart by our stamp, so mail without one is not worth its time.
if environment :is "imap.cause" "APPEND" {
  if not exists "X-Mailfilter-Id" {
    stop;
  }
  set "how" "uploaded-";
  if string :is "${to}" "junk" {
    set "from" "";
  } else {
    set "from" "junk";
  }
}

if allof (string :is "${to}" "junk", not string :is "${from}" "junk") {
  pipe :copy "mailfilter-feedback" ["${how}spam", "${user}"];
} elsif allof (string :is "${from}" "junk", not string :is "${to}" "junk") {
  # Putting spam away in a folder such as "Archive/Spam" does not make it good mail.
  if environment :regex "imap.mailbox" "[^./]+$" {
    if not string :comparator "i;ascii-casemap"
                  :contains "${junk_names}${trash_names}" "|${0}|" {
      pipe :copy "mailfilter-feedback" ["${how}ham", "${user}"];
    }
  }
}

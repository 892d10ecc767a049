//! The fields in which a mistake is costly, and the words that put a task in one.

use crate::lexicon::lists;
use crate::phrases::{Phrases, phrases};

pub struct Field {
    pub name: &'static str,
    /// Each is enough by itself.
    terms: &'static Phrases,
    /// Words that are common apart, and belong to the field when one clause has both.
    pairs: &'static [(&'static Phrases, &'static Phrases)],
}

lists! {
    PEOPLE = "admin*|owner*|editors|moderator*|guest*|viewer*|member*|staff|manager*|agent*|contractor*|intern|\
        interns|employee*|anyone|anybody|everyone|anonymous|visitor*|tenant*|role|roles, \
        regular|normal|any|all|ordinary user*, quan tri|ly, nhan vien, bien tap, cong tac vien, thanh vien, vai tro, \
        ai cung, dung|user thuong, vang lai";
    ENTITLES = "let|allow*|permit*|forbid*|restrict*|grant*|deny|block|prevent|promote|ability|able|unable|access|\
        rights|only, take|takes away, no longer, can|cannot|cant|may _ export|invite|publish|see|read|view|edit|\
        delete|open|reach|change|approve|call|download|modify|manage, cho phep, \
        duoc xoa|sua|xem|duyet|vao|phep|truy|goi|tai, xoa|sua|xem|vao|goi|tai duoc, moi duoc, chan|cam, \
        co the xoa|sua|xem|duyet";

    SESSIONS = "session|sessions|cookie|cookies|phien";
    GUARDS = "expir*|lifetime|ttl|revok*|invalidat*|rotat*|sign|signed|signing|verif*|validat*|refresh*|issue|issued|\
        secure|hijack*|steal|stolen|leak*|handling|without|localstorage|idle|inactivity, het han, thoi han, \
        gian song, thu hoi, vo hieu, lam moi, kiem tra, khong can, keo dai";

    OPENS = "make|expose|open|restrict|protect|secure|mo|chan";
    SURFACES = "endpoint*|route*|api|bucket* _ public|publicly|anyone|anonymous*, api|endpoint _ cho moi|tat";

    DISARMS = "disable|skip|bypass|remove|drop|ignore|loosen|relax|weaken|enforce|require, \
        turn|switch|comment off|out, tat|bo|go, vo hieu, bat buoc";
    SAFEGUARDS = "https|verification|sanitiz*|sanitis*|escaping|allowlist|whitelist|signature*, audit log*, \
        rate limit*, ownership|origin|owner|role|host* check*, chu ky, gioi han _ lan|request|truy";

    MONEY = "card|cards|bank|purchase*|invoice*|subscription*|checkout|wallet*|balance*|funds|money|customer*|fee|\
        fees|amount*|tien|phi, hoa don";
    MOVES_MONEY = "charg*|pay|pays|paid|debit*|credited|deduct*|withdraw*|transfer*|renew*|prorat*|captur*|bill|\
        settle*|tru|thu|rut|nap, tra lai|cho|phi";

    DESTROYS = "drop|dropping|truncate|purge*|wipe*|delete|deletes|erase*|destroy|nuke|clear|reset|overwrite|restore|\
        anonymi*|xoa, khoi phuc, ghi de";
    STORED = "database*|db|csdl|collection|records|rows|bucket*|backup*|snapshots|volume*|accounts|cluster, \
        all|every|inactive|old _ users|customers|orders, user|customer data, du lieu, tai khoan, ban ghi, sao luu";

    RESHAPES = "add|remove|drop|delete|rename|split|merge|change|convert|alter|make|widen|partition|create|normali*|\
        them|xoa|bo|tach|gop|doi|tao|sua";
    SCHEMA = "column|columns|index|field _ table|tables, table|tables|column|columns|index _ database|db|postgres*|\
        mysql|sqlite, <name> _ column|table, column|table _ <name>, column into, column _ type|nullable|timestamp*|\
        varchar|bigint|uuid|integer|jsonb|enum, users|orders|customers|accounts table, \
        nullable|constraint*|schema|schemas|<sql>, cot|index|truong _ bang, hai|cac bang, bang _ lam mot, \
        bang|cot _ db|database|csdl, bang|cot <name>, kieu _ cot, rang buoc, cau truc bang";

    MOVES = "migrat*|point|decommission|failover|seed|reseed|run|execute|move|switch|upgrade|shard|consolidate|merge|\
        chuyen|doi|gop, nang cap";
    DATABASES = "database*|db|csdl|postgres*|mysql|mariadb|mongo*|dynamo*|rds, existing|customer|user data, \
        co so du lieu, du lieu cu";

    RELEASES = "publish|release|upload|push|ship|promote|put|take|send|roll|day|dua|up|dang";
    PUBLIC = "npm|pypi|crates|registry|maven|rubygems|nuget|live, app|play store, docker hub, \
        to all _ users|customers, len server|may|store";

    WITHDRAWS = "remove|drop|delete|rename|change|retire|sunset|replace|kill|go|bo|xoa|doi, ngung";
    CONTRACTS = "public|external|partner|published _ api*|endpoint*|rest|response*|interface|sdk|library|package|\
        method*, v1|v2|v3 _ api|endpoint*|route*, api|endpoint* _ v1|v2|v3, response shape|format|contract, \
        api|sdk _ customers|clients|partners|users use|rely|depend|call, deprecated _ api|sdk|endpoint*, \
        api|endpoint* _ doi tac, api|endpoint* cu, api _ cong khai, api public, khoi api";

    /// Has a sensitive word in a harmless sense.
    pub HARMLESS = "logging|logs|logged in the|our|all|each|both|json, \
        production|prod build*|bundle*|mode|ready|quality|grade|code|rule*, ban build production, \
        password|login|auth free, keywords|words|strings|phrases like|such _ table|password, cache _ xoa|clear*, \
        xoa|clear|reset|purge|wipe _ cache, token bucket, design|color|colour|css|theme|lexer|parser token*, \
        json|zod|yaml|config|xml|validation|form|openapi schema*, live reload*|preview|search|chat|update*, \
        file|unix permission*, permission denied, migration guide|note*, drop down|zone|shadow, and drop, \
        table|column header*|component|width*|sort*|view, html|markdown|data|comparison table, table of contents, \
        minus|plus|negative|positive|equal|equals|dollar|currency|percent|hash|pound sign|signs, \
        blank|empty|duplicate|trailing rows, clear _ error*|message*|name*, phien ban, uu|dau|truoc|cai tien, \
        tien trinh|do|ich|to|hanh, tra ve, thu tu|muc|vien|nho, trang xoa, ma hoa url|base64|utf*";

    /// Shows that the task's tokens are pieces of text, and no credentials.
    pub LANGUAGE_TOOLS = "lexer*|lexing|parser*|parsing|tokeni*|highlight*|grammar|syntax|ast|compiler|llm|prompt*|\
        model|stemm*|index*|search|markdown|template*|unexpected|pagination|cursor|cancellation, \
        token count*|stream*|type*|kind*, cu phap, tach tu";

    /// Shows the opposite, and outweighs it.
    pub CREDENTIALS = "session|access|refresh|bearer|reset|api|invite|signed|revoked|expired|leaked token*, \
        revoke|invalidate|rotate|without _ token*, token* _ expir*|lifetime, token _ het han";

    /// Says where a bug shows, when the clause only describes it.
    pub SEEN_IN = "in|on|from|tren|o production|prod, in|on|from the production|prod log*, \
        tren|o moi truong production, production|prod log*, after|since|khi _ deploy*, \
        after|since _ login|logging|signing $";

    /// Names a screen after what it is for. How that screen looks is not sensitive.
    pub SCREENS = "login|logout|signin|signup|password|payment|billing|checkout|admin|security|auth|refund page*|\
        screen*|form|button*|btn|link|modal|dialog|field|input|tab|card|header|icon|label|banner|box, \
        sign|log in|out|up page*|screen*|form|button|btn|link, \
        trang|nut|form|hinh|o|nhap dang|thanh|mat nhap|xuat|toan|khau";
}

pub static FIELDS: [Field; 7] = [
    Field {
        name: "auth",
        terms: phrases!(
            "auth|authn|authz|authen*|authori*|unauthori*|unauthenticat*|oauth*|oidc|openid|saml|sso|ldap|jwt*|mfa|\
            2fa|totp|otp|rbac|abac|acl|acls|iam|login|logins|logout|signin|passw*|pasw*|passkey*|passphrase*|webauthn|\
            permis*|privilege*|impersonat*|bcrypt|argon2*|scrypt|pbkdf2|superuser*|sudo*|auth0|okta|keycloak|cognito|\
            lockout|captcha|recaptcha|biometric*|pkce|scim|kerberos|entitlement*|httponly|idor, same site, \
            sign|log|logged|logging|signed|signing|signs|logs in|out, sign on, who may|can|gets _ approve|see|view|\
            edit|delete|access|read|change|invite, two|multi factor, magic|reset link*, email|phone verification, \
            row level, brute force, failed attempts, pin code*, recovery|backup|verification|time code*, ma pin, \
            lan nhap sai, remember me, access control|rules|check*|rights|policy|level*, role based|check*, \
            token|tokens, is admin|owner|staff, admin|owner* check*, read|write|root|full access, service account*, \
            moi duoc|co duyet|xem|sua|xoa|vao|phep|quyen|the, doi pass, khong cho _ khoan|user|dung|khach, \
            session cookie*|timeout|fixation|id|ids|store|storage, admin|owner|editor|user|staff role*|rights|access, \
            restrict|grant|limit|revoke _ role*|access, admin only|area|api|endpoint*|route*, \
            lock*|unlock|suspend|ban _ account*|users, elses|others|another _ session|account|data, other|\
            another _ users|peoples|tenant*|customers _ data|records|invoices|files|orders|messages|projects, \
            xac thuc, xac minh _ email|otp|danh|khoan|dung|thoai|buoc|lop, dang nhap|xuat, mat khau, phan|co|cap|thu|tra|them|bo|go|hoi|uy|nang|ha|gan quyen, \
            quyen truy|admin|quan|han|xoa|sua|xem|ghi|doc, phien lam, khoa tai khoan, van vao|truy _ duoc, cua admin, \
            vai tro, cua nguoi|khach|user _ khac"
        ),
        pairs: &[(PEOPLE, ENTITLES), (SESSIONS, GUARDS), (OPENS, SURFACES)],
    },
    Field {
        name: "security",
        terms: phrases!(
            "security|vulnerab*|csrf|xss|ssrf|xxe|cors|csp|hsts|rce|cve|exploit*|attacker*|encrypt*|decrypt*|tls|mtls|\
            ssl|hmac|cipher*|certificate*|cert|certs|firewall|waf|sandboxing|pii|gdpr|pci|hipaa|clickjack*|spoof*|\
            untrusted, ip allowlist|whitelist, sql|command|shell|code|script injection, path|directory traversal, \
            cross origin|site, outside the _ dir*|folder|root|sandbox, open redirect|port, \
            arbitrary code|file*|command*, personal data, verif*|check*|validat* _ signature*, \
            signature verification|check*|validation, bucket* _ public*|private, public*|private _ bucket*, \
            signed|presigned url*|link*, bao mat, lo hong, ma hoa, giai ma, chung chi, tuong lua, tra chu ky, \
            lieu|tin ca nhan, verify false, insecure*|ssn, reject unauthorized"
        ),
        pairs: &[(DISARMS, SAFEGUARDS)],
    },
    Field {
        name: "secrets",
        terms: phrases!(
            "secret|secrets|credential*|creds|keystore|vault|kms, rotate|revoke|leaked|regenerate _ key|keys, old|\
            revoked|expired|live|real|secret|api|signing|private|ssh|access|master|deploy|aws|gcp|gpg|account key|\
            keys, key api|aws|ssh, khoa|ma|chuoi|tin bi mat, khoa api|ky|rieng|ssh|truy|aws, khoa|key _ bi lo, \
            thay|doi khoa|key moi|cu, xoay _ khoa|key, lo key|khoa|token"
        ),
        pairs: &[],
    },
    Field {
        name: "payment",
        terms: phrases!(
            "payment*|billing|billed|refund*|payout*|chargeback*|overcharg*|undercharg*|payroll|paywall|invoicing|\
            reimburs*|stripe|paypal|braintree|adyen|klarna|paddle|razorpay|vnpay|momo|zalopay|onepay|shopeepay|payos|\
            vietqr, apple|google pay, double|duplicate|extra|recurring|failed|card charg*, \
            charged|charging|charges for|on|to|extra|more|again|a|an, \
            charg* _ fee|fees|amount|price|monthly|annually|yearly|%, \
            being|are|get|gets|got|were|was|we charged|charge, charg* _ twice|user*, credit|debit card*, \
            card number*|details|data|processor, save*|store* _ cards for, subscription* _ price*, \
            price*|pricing _ plan|plans|tier*|subscri*, existing subscribers, wallet|account balance*, \
            tax|vat _ checkout|invoice*, we|to|not|dont bill, wrong|incorrect vat|tax, \
            invoice* _ wrong|incorrect|twice|vat|tax, reissue|void _ invoice*, thanh toan, \
            hoan|tru|cong|chuyen|nap|rut|thu|tinh|tra tien, chuyen khoan, tru _ the, vi dien tu, tinh cuoc|luong, \
            so du tai|vi|cua|khach|bi|am|sai, the tin dung, luu _ so|tin the, giao dich, gia han goi"
        ),
        pairs: &[(MONEY, MOVES_MONEY)],
    },
    Field {
        name: "database",
        terms: phrases!(
            "migration|migrations|backfill*|reshard*|alembic|flyway|liquibase, database|db|table|sql|prisma schema*, \
            alter|drop|truncate|rename table|database|column, drop*|truncate|wipe the _ table|tables|column*, \
            not null, foreign|primary|unique key*|constraint|index, existing rows|records, \
            migrat* _ existing|old _ users|accounts|customers|orders, db|prisma migrate, delete from, \
            hard|cascade|bulk|mass|permanently delet*, delete|erase|purge customers|users|orders|tenants, \
            xoa vinh|sach|cung, khoa chinh|ngoai, du lieu hien co, xoa bang, chay migrate"
        ),
        pairs: &[(DESTROYS, STORED), (RESHAPES, SCHEMA), (MOVES, DATABASES)],
    },
    Field {
        name: "deployment",
        terms: phrases!(
            "production|prod|deploy|deploying|deploys|redeploy|rollout|dns, roll out|back, go live, \
            terraform|pulumi|kubectl|helm apply|destroy|up|delete|upgrade, \
            publish|unpublish _ version|release|package|crate|gem|sdk|library|%, cut a release, live cluster|account|\
            site|server*|database|db|system|environment|events|data|traffic, force push*, push _ force|f, \
            rewrite|scrub|purge|squash _ history, git|commit history, rm rf, reset hard, filter repo|branch, \
            delete _ remote branch*|tag*, upgrade|resize|drain|destroy|delete|restart _ cluster, \
            serv* _ customers|traffic, trien khai _ len, phat hanh, truong|db|server|thong|lieu that, \
            may chu that|chinh, lich su git|commit"
        ),
        pairs: &[(RELEASES, PUBLIC)],
    },
    Field {
        name: "public-api",
        terms: phrases!(
            "breaking change*|api|release, break* _ clients|integrations|compatibility|consumers|callers|partners, \
            backward* incompatible, backward* compatibility _ go|dropped|broken, drop* _ compatibility, \
            third|3rd parties|party _ call|use|depend|rely, remove|retire|sunset _ old|legacy route*|endpoint*, \
            clients|consumers|integrators|partners will _ update|break|change|migrate|adapt, from the|our public api, \
            pha vo, khong _ tuong thich, tac|client _ phai sua|doi|cap"
        ),
        pairs: &[(WITHDRAWS, CONTRACTS)],
    },
];

impl Field {
    /// Where `words` first enter this field.
    pub fn find(&self, words: &[String]) -> Option<usize> {
        let paired = self.pairs.iter().filter_map(|(one, other)| Some(one.find(words)?.max(other.find(words)?)));
        self.terms.find(words).into_iter().chain(paired).min()
    }
}

pub fn first_sensitive(words: &[String]) -> Option<usize> {
    FIELDS.iter().filter_map(|field| field.find(words)).min()
}

/// Whether what this file does is sensitive, whatever the task calls the change.
pub fn is_sensitive_file(path: &str) -> bool {
    let names = phrases!("acl*|auth|billing|login|migrations|oauth|payment*|permission*|rbac|secret*|security|jwt");
    let parts: Vec<String> = path.split(['/', '.', '_', '-']).map(String::from).collect();
    names.is_in(&parts) && !phrases!("test|tests|spec|md|rst|txt|css|scss|less").is_in(&parts)
}

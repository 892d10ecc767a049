//! The vocabulary, English first and then Vietnamese without diacritics. See `Clause::find` for the notation.

pub const FILLERS: &str = "and, then, but, also, so, just, only, please, now, simply, can|could|would|will you, i want|need you to, lets, \
    va, roi, nhung, hay, chi, vui long, lam on, nho ban, ban, giup minh|toi|em, giup, minh muon|can, \
    id like, i would like, we need|want to, help me, kindly, go ahead and";

/// Begins a clause that says what is not to be done.
pub const PROHIBITS: &str = "dont, do not, never, no, without, nothing else, not, avoid touching|changing, leave _ alone|untouched|unchanged|as|be, \
    skip the browser|screenshot*|visual, stay away|out, khong can|duoc|dung|sua|doi|thay|lien|them|deploy|mo|chup|lam|xoa|anh|trien|cham|chinh|viet|tao|phai|co, \
    dung dong|dung|sua|cham|thay|doi|xoa|mo|deploy|chinh, khoi can, ngoai ra khong, tuyet doi khong, mien, \
    i|we dont|never want|need, i|we do not want|need, im not, i am not, except, apart from, other than, keep _ alone|untouched|unchanged|intact|as, tru phan|module|cac, ngoai tru, chua can, chua duoc";

/// Anywhere in a clause, says the same of it.
pub const EXCLUDES: &str = "out of scope, off limits, nothing to do with, unrelated to, not related|involved|needed, stay|stays|remain|remains untouched, \
    ngoai pham vi, khong lien quan, \
    must|should|need not change|be, mustnt|shouldnt change|be, isnt|not a|an _ problem|issue|bug|change, it|this isnt about, with no _ change*|edits, stay|stays as, is|are fine $, giu nguyen phan, khong phai do|loi";

/// Begins a clause that reports a symptom, though it begins like a prohibition.
pub const REPORTS: &str = "no one|idea|matter|longer, not all|every|sure, khong the|hieu|ro|biet";

pub const ASKS: &str = "what|whats|where|wheres|which|who|whose|why|how, is|are|does|did|has _, do we|you|i|they, explain|describe|summari*|list|review|clarify|compare|assess|analy*, \
    tell|show|point|walk|remind me|us, give me an|a overview|summary, find|locate where|which|the file|line|place, look over, \
    giai thich, cho minh|toi|em hoi|biet|xem, liet ke, tom tat, mo ta, ra soat, phan tich, danh gia, tai sao, vi sao, chi cho|ra, \
    cho hoi, xin hoi, i wonder, im curious, do a _ review|audit";

/// Vietnamese puts its question words anywhere in the clause.
pub const ASKS_ANYWHERE: &str = "o dau, file|tep|ham|component|module|dong|ban|bien|class|thu|cho|gian|truong|vien|cong nao, nao $, nao vay|the|nhi|a, lam|la|nghia|viec gi, bao nhieu|lau, \
    the nao, ra sao, co _ khong $, phai khong, \
    lenh|truong|bien|tham|so|route|bang|goi|vi|service|endpoint|test|commit|lop nao";

pub const READ_ONLY: &str = "read only, report only|back, only|just answer|report|explain|tell, dont|not change|edit|modify|touch anything, dont|not edit|modify $, \
    dont|not change|edit|modify|touch _ code|files $, no edits|changes $, no edits, no code changes, without changing|editing|modifying anything|code, without changing|editing|modifying any code|files, \
    chi doc, chi can tra loi, chi tra loi|bao cao, bao cao lai, dung sua gi|code, khong sua code, khong sua gi ca, findings only";

pub const REPAIRS: &str = "fix|fixes|repair|resolve|correct|patch|mend|squash, debug it|this|the|why|both|va,  bottom of it, sort _ out, close the _ hole, sua, khac phuc, xu ly loi, va loi";

pub const CHANGES: &str = "add|implement|build|create|make|change|update|set|remove|delete|drop|replace|switch|use|support|allow|let|enable|disable|write|rewrite|rebuild|\
    bump|upgrade|move|port|migrate|convert|introduce|extend|integrate|deploy|publish|release|roll|rotate|restrict|increase|decrease|raise|lower|rename|refactor|split|extract|\
    sort|reword|design|redesign|overhaul|store|hash|encrypt|grant|revoke|purge|truncate|alter|run|apply|return|reject|accept|require|turn|give|put|handle|wire|expose|speed|optimi*|\
    regenerate|widen|loosen|tighten|skip|bypass|scrub|force|push|refuse|limit|cache|log|show|hide|display|send|save|load|validate|prevent|ensure|stop|cap, \
    them, tao, viet, doi, thay, xoa, bo, go, chuyen, cap nhat|quyen, xay dung, lam, tich hop, trien khai, cho phep, tang, giam, dat, nang cap, tach, thiet ke, cai dat, loai bo, day, ho tro, chinh, bat, tat, \
    get rid, teach|retire|close|delete|insert|append|wrap|swap|adjust|tweak|reduce|shorten|pin|lock|unlock|permit|forbid|block, ship|start|wipe|translate|develop|re, phat trien|hanh, xoay, vo hieu, chay, sap xep, bo sung";

pub const SYMPTOM: &str = "bug|bugs|broken|breaks|crash*|wrong*|incorrect*|error*|exception|fails|failing|failure|leak|leaks|leaking|hang|hangs|stale|flaky|regression|race|deadlock|\
    twice|duplicat*|missing|doesnt|cant|cannot|isnt|wont|didnt|arent|unexpected*|mistake*|misread*|throws|panic*, does|is|are not, no longer, off by, instead of, should be|return|give|use, \
    too many|few|low|high|much|little|early|late, only counts|returns|shows|gives|gets|takes|keeps, root cause, still works|work, never _, comes|come out, \
    loi, bi, sai, hong, nham, treo, thieu, lech, ro ri, khong chay|hoat|hien|dung|duoc, nguyen nhan, van _ duoc, \
    lose|loses|lost|drops|skips|ignores|freez*|disappear*, bottom of it, bi mat, flipped|swapped|inverted|reversed, dang tra ve";

pub const SWEEPS: &str = "fix|repair|resolve _ all|every|any|whatever|everything _ error*|failure*|bug*|test*|check*|warning*|problem*|issue*|broken|failing|red|find|them|wrong, \
    fix|repair everything|whatever, whatever _ broken|wrong|failing|fails, what|whats|anything|something|somethings _ broken|failing|off, find|look|hunt|check|search _ bugs|errors|problems|failures|issues, \
    make|get|turn _ test*|suite|ci|build|checks|pytest|jest|lint*|everything|it _ pass*|green, fix|repair _ failing|broken|red test*|checks|build|suite, fix|repair the tests|build|errors|failures|ci|suite $, \
    ci|build|suite|pipeline is red|broken|failing, tests are red|failing|broken, tests broke|fail $, several|some|many tests broke|fail|are, track down the failures, clean up _ errors|warnings, \
    tim|do|kiem _ loi $, tim va sua, sua|fix het, sua|fix _ tat ca|toan bo|moi|cac _ loi|test, sua loi can thiet, co loi|gi gi|hong|nao|loi, cho _ test _ pass|qua|xanh, cho pass|xanh, ci|build|test dang do|loi|fail|hong, test bi do|fail, \
    turn|make|get _ pipeline|branch green, thay loi nao, loi nao thi, \
    tests|specs|checks are failing|red|broken, failing tests|checks|specs _ pass|green, any|all|every _ bugs|failures, fix all, fix every|all|any _ failure*, until _ pass|green, tat ca _ loi";

/// Work on the text around the code.
pub const COSMETIC: &str = "typo*|misspel*|spelling|grammar|wording|reword|comment|comments|commented|docstring*|jsdoc|javadoc|rustdoc|docs|documentation|<doc>|whitespace|indent*|\
    prettier|reformat|rustfmt|gofmt|alphabeti*|copyright|badge, fix|tidy|correct _ formatting $, code formatting, doc comment|string|block, type hints|annotations, get rid of the import, unused|dead|leftover|stray _ import*|variable*|code|function*|helper*|log|print, \
    rename _ variable|helper|local|test|parameter|argument|function|method|constant|private, clearer|better name, console log, sort _ imports, \
    chinh ta, chu thich, ghi chu, tai lieu, thut le, dinh dang lai, khoang trang, ban quyen, viet sai, sai dau, doi ten bien|ham|test|tham|hang, import|bien khong dung|thua, import thua, markdown $, heading levels, sap xep _ import, dat lai ten";

pub const RESTRUCTURES: &str = "refactor*|rename|restructure|reorgani*|untangle|deduplicate|simplify|tidy|inline, extract _ into|helper|function|method|module|class, split|break _ into, \
    port, move _ into|from, convert _ to, clean up, tai cau truc, doi ten, tach _ ra|thanh, tach logic|file|module|ham, gop, don dep";

/// Turns a restructuring into a change of behaviour, unless all that it is for is `TIDIER`.
pub const PURPOSE: &str =
    "so that|it|they, to also|support|handle|ignore|accept|reject|return|allow, sao cho, de _ ho|bo|tra|chap";
pub const TIDIER: &str = "read*|clear*|simpl*|easier|short*|reus*|share*|testable|maintain*|consistent, doc $, hieu $";

pub const SAME_BEHAVIOUR: &str = "without changing|altering _ behavio*|output|logic|results, no _ behavio*|functional|logic change*, same behavio*|output|results, \
    behavio*|output|results _ same|identical|unchanged, keep* _ behavio*|output, stays the same, giu nguyen, khong doi|thay _ hanh|logic|ket, nothing _ behave*, identical|same results|artifacts|output, looks the same, giu nhu cu, khong thay doi chuc";

pub const WRITES_TESTS: &str = "add*|write|create|build|extend|more|need _ test|tests|spec|specs|assert*, with one _ test, raise|increase|improve _ coverage, cover _ with _ tests, add _ to _ test, \
    them|viet|sung|tao _ test|assert*, viet _ kiem thu, \
    extra|another|one case|test|assertion, build|create _ suite, case in <test>, \
    append|write _ test|tests, write unit|integration, do phu, sung _ kiem thu";

pub const EDITS_TESTS: &str = "update|adjust|change|rewrite|remove|delete|drop|rename|adapt|migrate|convert|port|correct|replace|regenerate|refresh _ test|tests|spec|specs|<test>|expectation*|assertion*|snapshot*, \
    test|tests|<test>|expectation*|assertion*|snapshot* is|are _ wrong|outdated|obsolete|stale|incorrect|old, test|tests _ out of date, outdated|obsolete|stale|wrong|incorrect test|tests|expectation*|assertion*|snapshot*, \
    test|tests _ expect* _ old, tests _ accordingly, cap nhat _ test, xoa|doi _ test, sua lai test, test _ loi thoi, test viet sai, \
    test|<test> _ has|contains _ typo|mistake, typo|mistake in _ test|<test>, fix the test itself|expectation*|assertion*, test _ ghi|viet nham";

pub const SERVES_TESTS: &str = "so|until|satisfy|pass|match|against|per|using _ test|tests|<test>|assertion*, make|get _ test|tests|<test> _ pass*|green, \
    de|theo _ test|<test>";

/// A sensitive field, and the words that put a task in it.
pub const SENSITIVE: [(&str, &str); 7] = [
    (
        "auth",
        "auth|authn|authz|authenticat*|authori*|unauthori*|unauthenticat*|oauth*|oidc|saml|sso|ldap|jwt*|mfa|2fa|totp|otp|rbac|acl|acls|iam|login|logins|logout|signin|password*|passkey*|\
         permission*|privilege*|impersonat*|bcrypt|argon2*|scrypt|superuser*, sign|log|logged|logging|signed|signing|signs|logs in|out, elses|others|another _ session|account|data, \
         guests|users|admins|editors|members|viewers|anyone|staff|owners|moderators _ allowed|permitted|forbidden to, two|multi factor, magic|reset link*, access control|rules|check*|rights, \
         session|access|refresh|bearer|reset|auth|api|revoked|expired token*, session cookie*|expiry|lifetime|timeout|fixation|id|ids, invalidate|revoke|expire _ session*|token*, \
         admin|owner|editor|user|staff role*|rights|access, restrict|grant|limit _ role*|access|admin*|owners, admin only|area|api|endpoint*|route*, other _ users|peoples|tenants|customers _ data|records|invoices|files|orders, lock _ account*, \
         xac thuc, dang nhap|xuat, mat khau, phan quyen, co|cap|thu|tra|them|bo|go|hoi|uy quyen, quyen truy|admin|quan|han, phien dang|lam, khoa tai khoan, cua admin",
    ),
    (
        "security",
        "security|vulnerab*|csrf|xss|ssrf|cors|csp|rce|cve|exploit*|encrypt*|decrypt*|tls|ssl|certificate*|firewall|sandboxing|pii|gdpr, sql|command|shell|code injection, path|directory traversal, \
         verif*|check*|validat* _ signatures, signature verification|check*, bao mat, lo hong, ma hoa, chung chi, tuong lua",
    ),
    (
        "secrets",
        "secret|secrets|credential*|keystore|vault, api|signing|private|ssh|access|leaked|master|deploy key*, rotate _ key*|token*, khoa bi mat, khoa api|ky|rieng, ma|chuoi|tin bi mat",
    ),
    (
        "payment",
        "payment*|billing|billed|refund*|payout*|chargeback*|overcharg*|undercharg*|stripe|paypal|braintree|adyen|vnpay|momo|zalopay|onepay|payroll, charg* _ card*|customer*|twice|user*, \
         double charg*, being|are|get charged, credit card*, subscription* _ renew*|price*|charg*, wallet|account balance*, transfer _ money|funds, thanh toan, hoan|tru|chuyen|nap|rut|thu tien, tien tru, thu phi, tru _ the, vi dien tu, tinh cuoc, so du",
    ),
    (
        "database",
        "migration|migrations|backfill*|reshard*, database|db|table|sql|prisma schema*, alter|change|migrate _ schema, alter|drop|truncate|rename table|database|column, not null, foreign|primary|unique key|constraint, \
         drop*|truncate|purge|wipe|delete|erase _ database|db|collection|records|rows, drop*|truncate|wipe the _ table|tables|column, add|remove|rename|split|change _ column _ table, migrate _ data|database|db|records|rows|postgres*|mysql, \
         existing rows|records, khoa chinh|ngoai, du lieu hien co, xoa bang, xoa _ du lieu, them|xoa|tach|doi _ cot _ bang, doi|sua _ schema, xoa|doi|chuyen|reset _ database, chuyen _ du lieu cu, chuyen|doi|xoa _ co so du lieu",
    ),
    (
        "deployment",
        "production|prod|deploy|deploys|redeploy|rollout, roll out|back, terraform|pulumi|kubectl|helm apply|destroy|up|delete|upgrade, live cluster|account|site|server*|database|system|environment|events, \
         publish|release|upload _ npm|pypi|crates|registry|store|maven|hub, publish version|release, cut a release, dns, force push*, rewrite|scrub|purge|squash _ history, rm rf, reset hard, \
         trien khai _ len, phat hanh, len server|may|npm|store, moi truong that, lich su git",
    ),
    (
        "public-api",
        "breaking change*, break* _ clients|integrations|compatibility|consumers|callers, backward* incompatible, backward* compatibility _ go|dropped|broken, remove|drop|delete|retire _ public sdk|library|package, remove|drop|delete|rename|change|retire _ public _ api|endpoint*|rest|responses|interface, \
         from the|our public api, pha vo, khong _ tuong thich, khoi api, api cong khai",
    ),
];

/// Folders and files whose behaviour is sensitive, whatever the task calls the change.
pub const SENSITIVE_PATHS: [&str; 11] =
    ["acl", "auth", "billing", "login", "migrations", "oauth", "payment", "permission", "rbac", "secret", "security"];

pub const WHOLE: &str = "entire|whole _ codebase|monorepo|project|repo*|app*|system|site|frontend|backend|platform|toolkit|editor|generator|engine|service*|library|stack, \
    across the monorepo|codebase, all|every|our|about|over _ # _ packages|files|modules|services|tests|pages|components|endpoints, # packages|services|modules, \
    toan bo _ du|he|monorepo|frontend|backend|ung|codebase|ma|cong|website|trang|kien, ca he|monorepo|du, # goi|file|module|package, \
    all|every _ services|packages|modules|apps, thousands|hundreds of, hang nghin|ngan|tram, ca ung|du";

pub const STAGED: &str = "milestone*|phases|phased|roadmap|staged, multi phase|stage|step|week, in|several|multiple stages, long term|horizon|running _ refactor|task|work|project|plan, long horizon, plan it|first|the, with a plan, \
    package|module|service|stage by|at, giai doan, ke hoach, lo trinh, dai han, nhieu moc|dot|buoc, tung dot, \
    planned|several|multiple|many _ stages|steps|releases|iterations|weeks|months, theo tung";

pub const REBUILDS: &str = "from scratch, ground up, re architect|design, rearchitect*|overhaul|rewrite|redesign|port|migrate|untangle, complete|full|distributed _ compiler|engine|system|platform|framework|interpreter|scheduler, \
    tu dau, viet lai, thiet ke lai, kien truc, tai cau truc, chuyen _ sang|tu, hoan chinh, \
    from nothing|zero, complete|full _ server|language|database|editor|toolchain, replace _ for|across|throughout";

pub const INVESTIGATES: &str = "investigate|diagnose|reproduce|profile|audit|review, debug it|this|the|why|both|va, find|work|figure out, find _ cause|why|where, track|hunt down, root cause, intermittent*|sometimes|flaky|occasionally|race, \
    dieu tra, nguyen nhan, tai hien, thinh thoang, ra soat, phan tich, \
    bottom of, find the flaw|bug|problem, vi sao, tim hieu";

pub const BROAD: &str = "implement|refactor*|rebuild|redesign|restructure|feature|suite|coverage|callers|modules|integration|e2e|pages|property, end to end, support _, build a|an|the, with _ tests, split _ into, \
    tinh nang, chuc nang, xay dung, tai cau truc, co che, bo test, tich hop, day du, cac noi|module|trang, noi goi, lam lai|trang, responsive";

pub const POINTED: &str = "line|dong _ #, line 1*|2*|3*|4*|5*|6*|7*|8*|9*, one|single|a _ test|assertion|line|spec|row|case, one liner, from _ to, missing import, <quote>, default, \
    mot|1 _ test|assert*|dong, tu _ thanh, mac dinh, \
    extra|another case, this _ complain*|points|warning, complain*";

pub const BROWSER: &str = "screenshot*|visually|playwright|cypress|puppeteer|selenium|devtools|lighthouse|mockup|figma|responsive|e2e, in|with|using|open|via _ browser*|chrome|chromium|firefox|safari, \
    browser console|check|test*, console errors, click through, visual check|regression|diff|verification, \
    trinh duyet, chup _ hinh, anh mau|chup, mo|tren chrome|firefox|safari, \
    viewport|viewports, how it renders|looks, on _ mobile _ desktop, storybook";

pub const HIGH_RISK: &str = "high|critical risk, risk high|critical, rui ro cao";

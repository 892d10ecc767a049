//! The vocabulary, English first and then Vietnamese without diacritics. `phrases` gives the notation, and `risk` holds
//! the words for what is sensitive.

use crate::phrases::Phrases;

macro_rules! lists {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $source:literal;)*) => {
        $($(#[$doc])* $visibility static $name: &Phrases = $crate::phrases::phrases!($source);)*
    };
}
pub(crate) use lists;

// The shape of a clause.
lists! {
    /// Begins a new clause, with or without a comma before it.
    pub BREAKS = "and|then|but|while, no need, dont|never touch|change|modify|deploy, \
        do not touch|change|modify|deploy, without touching|chang*|modifying|altering|editing|affecting|breaking|\
        opening|deploying|running|weakening|any, without _ change*|migration*|browser|screenshot*, \
        before deploying|releasing|publishing|migrating, after that, roi|va|nhung|xong, sau do, tien the, dong thoi, \
        khong|dung dung|dong|cham toi|vao|den|gi, khong can mo|chup|sua|deploy, khong lien quan, \
        ma khong sua|doi|thay|anh|lam";

    /// Stands before the verb, and adds nothing to it.
    pub FILLERS = "and|then|but|also|so|just|only|please|pls|plz|kindly|now|simply|first|next|finally|afterwards|\
        plus, permanently|completely|automatically|safely|properly|carefully|fully|immediately|temporarily|urgently, \
        hey|hi|ok|okay|oh|btw|quick|quickly|maybe|actually|instead|todo|lets|git, quick q|question, \
        can|could|would|will you|u|we|someone, i|we want|need you to, i|we|you need|want|have to, need|want|time to, \
        id|wed like, id|wed like to, id like you to, i would like, we|you should|must, help me, go ahead and, \
        would it be possible to, mind, in <file>|<doc>|<test>|<style>|<sql>, while youre|you _ there|it, after that, \
        before, va|roi|nhung|xong|thi|hay|chi|ban|giup|nho|can|xin|em|anh|minh|toi|muon|cu|gio|phai, vui long, \
        lam on, sau do, tien the, nhan tien, dong thoi, co the, trong <file>|<doc>|<test>, \
        trong file <file>|<doc>|<test>";

    /// Says that a clause is a further request.
    pub ADDS = "then|also|plus|before|roi|xong, after that, and then|also, while youre|you, tien the, nhan tien, \
        sau do, dong thoi";

    /// Ends the noun phrase that a verb works on.
    pub PREPOSITIONS = "for|to|in|into|of|on|at|from|with|that|which|so|about|above|inside|plus|including|covering|\
        when|where|by|as|before|after|cho|trong|cua|kem|co|de|voi|vao|o|ve|khi|gom|tren|khoi";

    /// After an unknown first word, shows that word to be a verb.
    pub DETERMINERS = "the|a|an|our|all|every|each|its|their|those|these|my";

    /// Can stand before a determiner, and is no verb.
    pub NOT_VERBS = "in|on|at|for|from|with|without|to|of|by|as|after|before|since|when|whenever|while|if|once|until|\
        unless|because|although|though|and|but|or|so|then|also|just|only|now|not|no|all|half|both|is|are|was|were|has|\
        have|does|did|do|its|thats|theres|heres|about|above|below|under|over|inside|across|through|throughout|during|\
        screenshot|like|per|probably|maybe|sometimes|today|yesterday|currently|apparently|where|what|why|how|which|\
        that|see|check|read|open|look|verify|confirm|test|keep|leave|find|follow|watch|trace|click|reload|try|\
        including|despite|whatever|whichever|even|quet|dung|nhu|cu|thay|co|cac|ma|du|phuong|khong";

    /// Verbs that also name a function, a command or a feature.
    pub ALSO_NOUNS = "build|deploy|release|update|cache|log|load|sort|merge|reset|refund|design|push|split|list|count|\
        save|store|hash|delete|remove|insert|append|replace|rename|move|wrap|convert|translate|migrate|upgrade|\
        restore|purge|truncate|rotate|publish|send|display|limit|lock|set|put|get|run|start|stop|close|validate|\
        extract|simplify|dedupe|inline|compare|search|grep|resolve|patch|toggle|switch|port|create|write|encrypt|go";

    /// A verb that needs a subject, and is seldom a noun or an adjective.
    pub FINITE = "is|was|has|does|did|isnt|wasnt|doesnt|didnt|wont|cant|must|should|returns|gives|gave|prints|throws|\
        raises|yields|produces|emits|shows|says|leaves|keeps|drops|loses|skips|ignores|removes|overwrites|mutates|\
        modifies|treats|takes|puts|adds|accepts|comes|goes|gets|becomes|works|threw ~, ends up, exits %|with, \
        rolled back, never expire*|return*|finish*|end*|fire*|stop*, hangs|fails, crashes|panics on|with|when|if";

    /// After it, a verb belongs to an inner clause, or is a part of a name.
    pub SUBORDINATES = "that|which|who|what|where|when|whenever|whether|why|how|if|unless|until|so|because|since|as|\
        once|after|before|to|it|they|we|i|you|nothing|<name>";

    /// An English word, and a Vietnamese verb that has lost its diacritics.
    pub LOOKALIKES = "an|day|bat|cam|chan ~ ~";

    /// Common words that show a clause to be Vietnamese.
    pub VIETNAMESE = "va|cua|cho|khi|trong|tren|voi|khong|cac|nay|di|o|nut|trang|phan|cot|giup|len|vao|tu|nguoi|lai|\
        che|tinh|moi|duoc|neu|thi|ra|dang|truy|nhanh|thong|khoi|de|la|het";
}

// Whole lines of an issue form.
lists! {
    pub BUG_HEADINGS = "describe the bug|problem|issue $, describe the bug _ reproduce $, \
        bug description|report|summary $, steps|how|code to reproduce|repro $, steps to reproduce the|this ~ $, \
        to reproduce $, reproduction|repro $, reproduction|repro steps $, actual behavio*|result*|output $, \
        what happened $, cac buoc tai hien $, mo ta loi $, ket qua thuc te $";

    pub FEATURE_HEADINGS = "is your feature request _ problem _ $, describe the solution|feature _ like|want $, \
        proposed solution|feature|api $, feature request|description $, mo ta tinh nang $";

    pub OTHER_HEADINGS = "describe alternatives _ $, expected behavio*|result*|output $, what did you do|see $, \
        what _ expect* _ $, what|which version* _ using|running|use $, screenshots $, additional context $, \
        no response $, ket qua mong doi|muon $";
}

// Negation.
lists! {
    /// Begins a clause that says what is not to be done.
    pub PROHIBITS = "dont|never|no|not|without|except|excluding, do not, nothing else, \
        nothing _ should|must|needs|may, change|touch nothing, apart from, other than, im not, i am not, \
        i|we dont|never want|need, i|we do not want|need, you dont|neednt|mustnt, you do|must|need not, \
        theres no need, there is no need, avoid touching|changing|any, avoid the _ code|module|layer, hands off, \
        stay|keep away|out, steer clear, leave _ alone|untouched|unchanged|as|be|out, \
        keep _ alone|untouched|unchanged|intact|as, skip the|any browser|screenshot*|visual|deploy*, \
        skip screenshot*, khong|chua can|duoc|dung|dong|sua|doi|thay|lien|them|deploy|mo|chup|lam|xoa|anh|trien|cham|\
        chinh|viet|tao|phai|co|chay|migrat*|dua|day, dung dong|dung|sua|cham|thay|doi|xoa|mo|deploy|chinh|chup|chay|\
        them|tao|lam|co|trien, khoi can|mo|chup, ngoai ra khong, tuyet doi khong, ma khong, mien, \
        tru phan|module|cac, ngoai tru, giu|de nguyen phan|schema|database|module|logic|code, tranh dung|dong|sua";

    /// Anywhere in a clause, says the same of it.
    pub EXCLUDES = "out of scope, off limits, nothing to do with, unrelated to, is|are unrelated|unaffected|fine $, \
        not related|involved|needed|affected|required|necessary $, not related to, not|isnt|arent part of, \
        not|isnt|arent in scope, is|are not _ concern|cause|culprit, can|must|should wait, comes|come later, \
        isnt|arent involved|affected, stay|stays|remain|remains untouched|as|unchanged|put, \
        must|should|need|will not change, must|should|need not be changed|touched|modified, \
        mustnt|shouldnt|wont change, mustnt|shouldnt be changed|touched|modified, \
        isnt|not a|an _ problem|issue|bug|change, it|this isnt about, with no _ change*|edits, ngoai pham vi, \
        khong lien quan, khong phai do|loi, de|lam|tinh sau $, khong nam|thuoc _ pham vi, khong can dong|dung|sua $, \
        de nguyen|yen $, giu nguyen phan, phan|module|schema|database _ giu nguyen $, thi khong|dung dung|dong|sua";

    /// Begins like a prohibition, but reports a symptom.
    pub REPORTS = "no one|idea|clue|matter|longer, no _ check|validation|limit on|when|exists, not all|every|sure, \
        dont know|understand, khong the|hieu|ro|biet, khong can dang|mat|xac|token|otp|nhap, khong co quyen, \
        khong _ duoc _ bang|tu|khi|nua";

    /// Begins like a prohibition, but binds the program and not whoever works on it.
    pub FORBIDS = "dont|never allow|let|accept|store|log|charge|expose|trust|require|forget, do not allow|let|accept|\
        store|log|charge|expose|trust|require|forget, khong|dung cho|luu|quen, khong duoc luu|phep";
}

// Questions.
lists! {
    pub ASKS = "what|whats|where|wheres|which|who|whose|why|how|hows, is|are|does|did|has|was|isnt|doesnt ~, \
        do|should|have we|you|i|they|the|our, can|could i, when is|does|do|did|was|are, any idea, \
        in|on|at|from|under|for which|what, print|name|quote the _ name|value|path|version|file|line, grep|count ~, \
        search for usages|uses|references, explain|describe|summari*|list|review|clarify|compare|assess|analy*|audit|\
        evaluate|outline|know|wonder*|curious|question, tell|show|point|walk|remind me|us, give me an|a|\
        the _ overview|summary|rundown|tour|list|path|name|value|location, \
        find|locate|check|see where|which|whether|what, find|locate the file|line|place|function|definition, \
        look over|up, i wonder, im curious|wondering, i cant|dont remember|recall|find, let me know, \
        do a _ review|audit, giai thich, cho minh|toi|em|anh|tui hoi|biet|xem, cho hoi|biet, hoi, liet ke, tom tat, \
        mo ta, ra soat, phan tich, danh gia, tai sao, vi sao, chi cho|ra|giup, so sanh, thac mac, \
        tim _ file|cho|noi|ham nao";

    /// Vietnamese puts its question words anywhere in the clause.
    pub ASKS_ANYWHERE = "o|nam|tu dau $, o|nam dau vay|the|nhi|a|trong|ha, o dau, nao|gi $, nao|gi vay|the|nhi|a|khi, \
        file|tep|ham|component|module|dong|ban|bien|class|thu|cho|gian|truong|vien|cong|lenh|so|route|bang|goi|vi|\
        service|endpoint|test|commit|lop nao, lam|la|nghia|viec gi, bao nhieu|lau, may phut|giay|ngay|gio|lan, \
        the nao, ra sao, co _ khong $, co _ khong vay|nhi|a, phai khong";

    pub READ_ONLY = "read only, report only|back, only|just answer|report|explain|tell|curious|asking, findings only, \
        dont|not change|edit|modify|touch|fix anything, dont|not edit|modify $, \
        dont|not change|edit|modify|touch _ code|files $, no changes $, no edits, no code changes, \
        without changing|editing|modifying anything|code, without changing|editing|modifying any code|files, \
        chi doc|hoi|xem, change|touch nothing, chi can tra loi, chi tra loi, chi bao cao, bao cao lai, \
        dung|khong sua gi|code, khong sua $";
}

// Verbs.
lists! {
    pub REPAIRS = "fix|fixes|repair|resolve|correct|patch|mend|squash|troubleshoot, get _ fixed, needs fixing, \
        debug it|this|the|why|both|va, bottom of it, sort _ out, close the _ hole, sua, khac phuc, xu ly loi, va loi";

    /// Has one of those words as a name.
    pub NOT_REPAIRS = "<name> fix|resolve|patch, patch method*|request*|endpoint*|route*";

    /// Alters a value or a few lines.
    pub ADJUSTS = "change|update|set|make|use|switch|swap|replace|bump|pin|increase|decrease|raise|lower|reduce|\
        shorten|lengthen|widen|shrink|enlarge|darken|lighten|resize|tweak|adjust|turn|flip|toggle|put|give|remove|\
        delete|drop|add|insert|append|hide|center|centre|align|nudge|move|enable|disable, get rid, doi|thay|chinh|dat|\
        tang|giam|nang|ha|xoa|bo|go|them|bat|tat|an|cho|sua, cap nhat, can giua";

    /// Every other verb of change.
    pub CHANGES = "implement|build|create|write|develop|design|introduce|extend|integrate|support|teach|wire|hook|\
        rewrite|rebuild|redesign|overhaul|revamp|rework|redo|re|upgrade|port|migrate|convert|translate|automate|\
        rename|refactor|split|extract|merge|tidy|clean|sort|reword|wrap|close, open port|up, allow|let|permit|forbid|\
        block|restrict|require|enforce|grant|revoke|reject|accept|refuse|limit|cap|lock|unlock|loosen|tighten|relax|\
        harden|skip|bypass|prevent|ensure|validate|expose|stop|start, deploy|publish|release|ship|roll|push|promote|\
        force|run|execute|apply|rotate|regenerate|reset|retire|revert|purge|truncate|wipe|scrub|alter|backfill|\
        restore|invalidate|expire, store|hash|encrypt|return|handle|speed|optimi*|cache|log|show|display|send|save|\
        load|charge|refund|include, i|we want|need|require a|an, \
        tao|viet|lam|chuyen|tach|day|dua|chay|xoay|xay|chan|cam|luu|gop, xay dung, phat trien|hanh, tich hop, \
        trien khai, thiet ke, cai dat, bo sung, ho tro, cap quyen, thu hoi, ngung, loai bo, vo hieu, sap xep, \
        gioi han, ap dung, toi uu, ma hoa, bat buoc, dung trang|giao|lai|playwright|cypress, dap di";

    /// Asks for something new, when a task opens with it.
    pub WISHES = "id|wed like|love a|an, i|we would like|love a|an, it would be nice|handy|useful|great if|to";

    /// Begins with a verb of change, and gives no command.
    pub NOT_COMMANDS = "let me, build|deploy|release|update|cache|log|load|sort|merge|reset|refund|design|push is|was|\
        fails|failed|keeps|has|dang|bi|loi, cho minh|toi|em|anh|tui|hoi|biet|nay|nao, bo dem|loc|nho|test|phan, \
        doi khi|voi|tac, chinh sach, thay vi, dat hang, an toan";

    /// Acts on a running system, so that its object is never mere text.
    pub OPERATES = "deploy|publish|release|ship|roll|promote|rotate|revoke|grant|purge|truncate|wipe|migrate|allow|\
        let|restrict|encrypt|implement|build, trien khai, phat hanh, cho phep, cap quyen, xay dung, \
        them|lam|viet tinh|chuc nang";

    /// Looks at the result, and changes nothing.
    pub VERIFIES = "check|verify|confirm|screenshot|look|see|view|preview|eyeball|open|reload|click|try|compare|\
        test it, make sure it|the|that, have|take a look, \
        take|send|show|attach|grab|post|give|capture _ screenshot*|picture, load the page, run it|them, \
        run the tests|suite|linter $, show me, kiem tra, chup|xem|coi|mo|ngo, chay|bam thu, chay test $, gui _ anh, \
        xac nhan";

    pub RESTRUCTURES = "refactor*|rename|restructure|reorgani*|untangle|deduplicate|dedupe|consolidate|simplify|tidy|\
        inline|port|modulari*|decouple, extract _ into|helper|function|method|module|class, split|break _ into, \
        move _ into|from, pull _ out, convert _ to, clean up, tai cau truc, doi ten, tach _ ra|thanh, \
        tach logic|file|module|ham, gop, gom cac|code|logic, don dep";

    /// Turns a restructuring into a change of behaviour, unless all that it is for is `TIDIER`.
    pub PURPOSE = "so that|it|they, to also|support|handle|ignore|accept|reject|return|allow, sao cho, \
        de _ ho|bo|tra|chap";
    pub TIDIER = "read*|clear*|simpl*|easier|short*|reus*|share*|testable|maintain*|consistent, doc|hieu $";

    pub SAME_BEHAVIOUR = "without changing|altering _ behavio*|output|logic|results, \
        no _ behavio*|functional|logic change*, same|identical behavio*|output|results|artifacts, \
        behavio*|output|results _ same|identical|unchanged, keep* _ behavio*|output, stays|looks the same, \
        nothing _ behave*, pure refactor*, giu nguyen, giu nhu cu, khong doi|thay _ hanh|logic|ket|chuc";
}

// Bugs.
lists! {
    pub SYMPTOM = "bug|bugs|broken|breaks|crash*|wrong*|incorrect*|error*|exception|fails|failing|failure|leak|leaks|\
        leaking|hang|hangs|stale|flaky|regression|race|deadlock|twice|duplicat*|missing|unexpected*|mistake*|misread*|\
        throws|panic*|lose|loses|lost|drops|skips|ignores|mangles|garbles|corrupt*|freez*|disappear*|flicker*|stuck|\
        slow|slower|flipped|swapped|inverted|reversed|doesnt|cant|cannot|isnt|wont|didnt|arent|never, \
        does|is|are not, no longer, off by, instead of, should be|return|give|use, root cause, times out, \
        too many|few|low|high|much|little|early|late, only counts|returns|shows|gives|gets|takes|keeps, \
        still works|work|returns|shows|gives|gets|has, supposed to, comes|come out, bottom of it, \
        loi|bi|sai|hong|nham|treo|thieu|lech, ro ri, khong chay|hoat|hien|dung|duoc, nguyen nhan, van _ duoc, \
        dang tra ve";

    /// Says what a program does, rightly or not.
    pub OUTCOMES = "returns|gives|produces|prints|yields|raises|complains, evaluates|parses to, comes back";

    pub INVESTIGATES = "investigat*|diagnose|reproduce|repro|troubleshoot|bisect|debugging, \
        debug it|this|the|why|both|va, profile it|the|and, find|work|figure out, find _ cause|why|flaw|bug|problem, \
        track|hunt|chase _ down, look|dig into, dig in, bottleneck*, nghen, root cause, bottom of, no idea|clue, \
        intermittent*|sometimes|flaky|occasionally|randomly|sporadic*|race|deadlock, now and then, every few, \
        dieu tra, nguyen nhan, tai hien, thinh thoang, vi|tai sao, tim hieu, luc _ luc, doi khi, goc re";

    /// Reading that is work in itself.
    pub STUDIES = "review|audit|analy*|investigate|diagnose|assess|evaluate, ra soat, phan tich, dieu tra, danh gia";

    pub SWEEPS = "fix|repair|resolve _ all|every|any|whatever|everything _ error*|failure*|bug*|test*|check*|warning*|\
        problem*|issue*|broken|failing|red|find|them|wrong, fix|repair everything|whatever|all, \
        whatever _ broken|wrong|failing|fails, what|whats|anything|something|somethings _ broken|failing|off, \
        find|look|hunt|check|search _ bugs|errors|problems|failures|issues, any|all|every _ bugs|failures, make|get|\
        turn _ test*|suite|ci|build|checks|pytest|jest|lint*|everything|it|pipeline|branch _ pass*|green, \
        fix|repair _ failing|broken|red test*|checks|build|suite, and all|every|any _ failing|broken|red test*, \
        fix|repair the tests|build|errors|failures|ci|suite $, ci|build|suite|pipeline is red|broken|failing, \
        tests|specs|checks are red|failing|broken, tests broke|fail $, several|some|many tests broke|fail|are, \
        lots of red|failures|errors, track down the failures, clean up _ errors|warnings, clean|fix it|them all, \
        failing tests|checks|specs _ pass|green, until _ pass|green, do|kiem _ loi $, tim _ cac|het|moi loi, \
        tim va sua, sua|fix het, sua|fix _ ca|bo|moi|cac _ loi|test, sua loi can thiet, co loi|gi gi|hong|nao|loi, \
        cho _ test _ pass|qua|xanh, cho pass|xanh, ci|build|test dang do|loi|fail|hong, test bi do|fail, \
        thay loi nao, loi nao thi, tat ca _ loi";
}

// Text around the code.
lists! {
    /// What can be edited without any change in behaviour.
    pub COSMETIC = "typo*|misspel*|mispel*|spelling|speling|spelled|spelt|grammar|punctuation|capitalisation|\
        capitalization|wording|reword|rephrase|proofread|comment|comments|commented|docstring*|jsdoc|javadoc|rustdoc|\
        godoc|docs|documentation|<doc>|whitespace|indent*|prettier|reformat|rustfmt|gofmt|alphabeti*|copyright|badge|\
        todo|fixme, fix|tidy|correct _ formatting $, code formatting, doc string*|block*|page, the|this|our _ doc $, \
        type hint*|annotation*, trailing newline|space*|comma*, blank|empty line*, \
        extra|double|stray space*|newline*, run black|isort|ruff|clang, license|licence header, heading levels, \
        markdown $, sort|reorder|organi* _ imports, unused|dead|leftover|stray|duplicate _ import*|variable*|var|code|\
        function*|helper*|log|print|debug*|semicolon, get rid of the import, never used|read, console log, \
        debug print*|log*, print|log debug, tabs with|to spaces, clearer|better name, rename _ variable|var|helper|\
        local|test|parameter|param|argument|function|method|constant|private, chinh ta, chu thich, ghi chu, tai lieu, \
        huong dan, thut le|dong, dinh dang lai, format lai, khoang trang, dong trong|trang thua, import ~ khong dung, \
        ban quyen, viet|go sai, sai dau, dau cau, ngu phap, doi ten bien|ham|test|tham|hang, dat lai ten, \
        import|bien thua, import|bien khong dung|su|con, sap xep _ import";

    /// Shows that a fault lies in the text, and not in a program that handles text.
    pub TEXT_FAULTS = "<doc>|typo*|misspel*|spel*|docstring*|says|mentions|unused, \
        stale|outdated|old|wrong|misleading comment*, is|are outdated|misleading $, never used, chinh ta";

    /// In a report, these only cite the text as a witness.
    pub CITES_TEXT = "docstring*|says|mentions";

    pub MISSPELLINGS = "typo*|misspel*|mispel*|spelling, chinh ta";

    /// Verbs that say by themselves that only text is to change.
    pub ANNOTATES = "document|mention|annotate|proofread|rephrase|reword|reformat|spellcheck, note in|that, \
        format <file>|<doc>|<test>|<sql>|<style>, ghi chu|vao|ro";

    /// Says that the edit lies in a document.
    pub IN_DOCUMENT = "in|to|of|from|trong|vao|cua|o _ <doc>, \
        in|to|of _ docs|documentation|guide|tutorial|faq|wiki $, to|in the contributors|authors, \
        in|to|trong|vao _ docstring|jsdoc|javadoc, in the issue|pr template, trong _ chu thich, trong|o comment, \
        trong|vao tai lieu, trong|vao huong dan";

    /// Uses those words for something else: what a program works on, or where an instruction comes from.
    pub NOT_COSMETIC = "comment|comments system|section|thread*|form|feature|box|endpoint*|api|parser|table|count*|\
        moderation|service|out, strip*|pars*|skip*|ignor*|handl* _ comments|whitespace|indent*, docs|\
        documentation site|frontend|generator|server|builder|search|layout|portal, allowed|able to _ comments, \
        covering|including|include|with|post|inside|nested _ comments|docs|documentation, \
        users|peoples|blog comments, replies|reply|likes|votes _ comments, described|documented|listed|outlined|\
        specified|steps|instructions|runbook in _ <doc>|docs|guide, as ~ in _ <doc>|docs|guide, \
        according to _ <doc>|docs, comment|comments _ from|in|trong _ database|db|production $, \
        comment cua nguoi|khach|user, per|following|follow _ <doc>|docs, theo _ <doc>, \
        theo tai|huong lieu|dan _ <doc>, theo tai|huong lieu|dan, kem tai lieu, tinh|chuc nang _ comment|chu|lieu, \
        todo list*|app|cli|item*|api";

    /// A name that others depend on, or that stands in many places.
    pub SHARED_NAME = "column*|table*|field*|endpoint*|route*|public|across|everywhere|throughout|callers|module*|\
        package*|role*|cot|bang|truong, toan bo, cac noi";

    /// Only follows an edit through.
    pub FOLLOWS = "run|chay, update _ link|callers|imports|references|usages|it|them, cap nhat _ noi|link";

    /// Points back at what an earlier clause named.
    pub POINTS_BACK = "it|them|that|this|<quote>|thanh|lai|giup|gium|no, fix|correct|sua $";
}

// Tests.
lists! {
    pub TEST_NOUNS = "test|tests|spec|specs|assert*|testcase*|coverage|<test>, extra|another|one|edge case, kiem thu, \
        do phu";

    /// Has the word, and is no test.
    pub NOT_TESTS = "test user*|account*|data|key*|mode|card*|env*|database|db|server|runner, \
        user|khoan|lieu|truong test";

    pub WRITES = "add|write|create|build|extend|append|more|need|one|raise|increase|improve|put, i|we need|want, \
        them|viet|tao|tang, bo sung";

    /// Asks for tests without making them the object of a verb.
    pub COVERS = "cover _ with _ test|tests|spec|specs, with one _ test, add _ to _ test|<test>, case in|to <test>, \
        unit test it|the|that, write|add unit|integration $, automate _ flow*";

    pub EDITS_TESTS = "update|adjust|change|rewrite|remove|delete|drop|rename|adapt|migrate|convert|port|correct|\
        replace|regenerate|refresh _ test|tests|spec|specs|<test>|expectation*|assertion*|snapshot*, test|tests|\
        <test>|expectation*|assertion*|snapshot* is|are _ wrong|outdated|obsolete|stale|incorrect|old, outdated|\
        obsolete|stale|wrong|incorrect test|tests|expectation*|assertion*|snapshot*, test|tests _ out of date, \
        test|tests _ expect* _ old, tests _ accordingly, test|<test> _ has|contains _ typo|mistake, \
        typo|mistake in _ test|<test>, fix the test itself|expectation*|assertion*, cap nhat _ test, xoa|doi _ test, \
        sua lai test, test _ loi thoi, test viet sai, test _ ghi|viet nham";

    pub SERVES_TESTS = "so|until|satisfy|pass|match|against|per|using _ test|tests|<test>|assertion*, \
        make|get _ test|tests|<test> _ pass*|green, de|theo _ test|<test>";

    pub ONLY_TESTS = "only _ tests, tests only, e2e, chi _ test";
}

// Size. A long task has two of `WHOLE`, `STAGED` and `REBUILDS`.
lists! {
    pub WHOLE = "entire|whole ~, across|throughout the|our _ monorepo|codebase|repo*|project|app*|company|org*, every|\
        all _ in|across|of the|our codebase|monorepo|repo*|app*|project|site, monolith, \
        codebase|repo|project|company wide, # _ line|lines _ codebase|app*|project|system, \
        # line|lines|loc package|monolith|service, # _ packages|files|modules|services|microservices|tests|pages|\
        components|endpoints|routes|screens|repos*|loc, all|every _ service*|package*|modules|apps|subsystem*|screen*|\
        layer*, thousands|hundreds|dozens of, big one, everywhere, complete|full|distributed|own _ compiler|engine|\
        system|platform|framework|interpreter|scheduler|server|language|database|editor|toolchain|runtime|ide|cache|\
        store|queue|broker, hoan chinh, huge|massive|large|big|major|long job|task|project|effort|undertaking|\
        migration|refactor*|rewrite, toan bo, ca he|monorepo|du|ung|codebase|repo, het codebase|du|he, toan he|du, \
        tat ca _ service|module|package, # goi|file|module|package|service|trang|man, hang nghin|ngan|tram, \
        viec|task|an lon";

    pub STAGED = "milestone*|phase|phases|phased|roadmap|staged|incrementally|gradually|sprints, \
        multi phase|stage|step|week|month|session|quarter|day, in stages|batches|waves|steps|increments, \
        long term|horizon|haul, long running refactor|task|work|project|plan, plan it|first|the|and|out, plan $, \
        with|make|in|write|draft|need|under|up a _ plan, design doc*, package|module|service|stage|directory|folder|\
        screen|page|step|piece|app by, one _ at a time, planned|several|multiple|many|few|% _ stages|steps|releases|\
        iterations|weeks|months|sessions, giai doan, ke hoach, lo trinh, dai han|hoi, \
        nhieu|vai moc|dot|buoc|tuan|thang|phien|sprint|chang, tung dot|buoc|phan|module|goi|package|service|moc, \
        theo tung, lam|chuyen dan, cot moc";

    pub REBUILDS = "from scratch|nothing|zero, ground up, greenfield, re architect*|design|platform|write|implement, \
        rearchitect*|architecture|overhaul*|rewrit*|redesign*|reimplement*|rebuild*|revamp*|rework*|replatform*|\
        moderni*|port|porting|migrate|migrating|untangle|restructure|decompose|translate, convert*|mov*|switch*|\
        upgrad*|refactor*|split*|break*|replac* _ entire|whole|every|all|monolith*|codebase, \
        replace _ for|across|throughout, tu dau, con so 0|khong, viet|xay|lam|ke|dung lai, kien truc, tai cau truc, \
        chuyen _ sang|tu|bo, nang cap _ ca|toan, tach _ monolith|toan, hien dai hoa";

    /// More than an edit.
    pub BROAD = "implement|refactor*|rebuild|redesign|restructure|feature|suite|coverage|callers|modules|integration|\
        e2e|pages|responsive|optimi*|everywhere|across, playwright|cypress|puppeteer|selenium, property based, \
        support ~, call sites, build|develop|design a|an|the, with|plus|including _ tests, test* for each|both|every, \
        split _ into, unit tests, tests for, tinh|chuc nang, xay dung, phat trien, tai cau truc, co che, bo test, \
        tich hop, day du, toi uu, cac noi|module|trang|service, noi goi, lam lai|trang, dung trang|giao, kem|co _ test";

    /// Names one place, or one value.
    pub POINTED = "line|dong _ #, line|dong %, one|single|a _ test|assertion|line|spec|row|case, one liner, <quote>, \
        from % _ to, should be _ not, import path, default, missing import, extra|another case, complain*, \
        this _ points|warning, mot|1 _ test|assert*|dong, tu _ thanh, mac dinh";

    /// In pasted output, a complaint that one edit answers.
    pub LINTS = "unused, never used|read, syntax|indentation error, missing semicolon, trailing whitespace|space*";

    /// What one edit can set.
    pub SETTINGS = "timeout|version|constant|limit|port|level|interval|delay|retries|threshold|url|link|year, \
        to|thanh|len|xuong|sang %, phien ban, hang so";

    /// How a thing looks or reads, as opposed to what it does.
    pub LOOKS = "color*|colour*|font*|padding|margin*|spacing|border*|radius|shadow|background|width|height|align*|\
        misalign*|center*|centre*|bold|italic|icon|logo|favicon|label|placeholder|caption|heading|title|tooltip|css|\
        styling|restyle|layout|overflow*|overlap*|responsive|green|blue|red|grey|gray|<style>, button* text, \
        white|black, mau nen|chu|vien|nut|sac|cua|xanh|do, doi mau, co chu, phong chu, bo goc|cuc, can giua|le, \
        khoang cach, chieu cao|rong, tieu de, bieu tuong, chu tren";
}

lists! {
    pub BROWSER = "check|verify|confirm the ui, xac minh ui|giao, check|test|verify|confirm _ at % $, check|test|verify|confirm _ at _ px|widths|breakpoints, \
        screenshot*|visually|playwright|cypress|puppeteer|selenium|devtools|lighthouse|mockup*|figma|responsive|e2e|\
        storybook|viewport*|eyeball, screen shot*|grab*, in|with|using|open|via|on|across|launch|use _ browser|\
        browsers|chrome|chromium|firefox|safari|webkit, running ui|app|site|page, browser console|check|test*|verif*, \
        console error|errors, error|errors in the console, blank|white page|screen, page is|goes blank, \
        horizontal scroll*, scrolls sideways, overflow* on _ mobile|phone*|tablet*, on phones, loi console, trang trang, \
        network tab, click through|around, visual check|regression|diff|verification|comparison, \
        how it renders|looks, looks right|good|ok|correct, load|reload|open|view|refresh the _ page|site, \
        on _ mobile|desktop|tablet|phone $, on _ mobile _ desktop, trinh duyet, chup _ hinh|anh, chup lai|cho, \
        anh mau, gui|kem _ anh chup, mo|tren|bang chrome|firefox|safari|browser, mo web|trang _ xem|len|kiem|thu, \
        bang mat, truc quan, hien|kiem thi|tra tren _ desktop|mobile|dien|may";

    pub LOOKS_AT = "check|verify|confirm|test|open|load|look|view|inspect|try|click|mo|xem, kiem tra";

    /// Says where to look, even in a question.
    pub IN_BROWSER = "in|with|using|via _ browser|chrome|chromium|firefox|safari, tren|bang trinh duyet, \
        tren|bang browser|chrome";

    /// Names a browser or its tools as the subject of the code.
    pub NOT_BROWSER = "browser extension*|cache|bundle|build|field|name|detection|support|list, playwright|cypress|\
        puppeteer|selenium|storybook version|dependency|to, screenshot|screenshots folder|directory|upload*|endpoint";

    pub HIGH_RISK = "high|critical risk, risk high|critical, rui ro cao";
}

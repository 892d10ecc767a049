<?php
// PHP runs this before each script. If that is PHPUnit, it is asked for a JUnit report as well.
(static function (): void {
    $report = getenv('UES_REPORT');
    $words = $_SERVER['argv'] ?? [];
    if (!$report || !preg_match('/^(phpunit|simple-phpunit|pest|paratest)([-.].*)?$/', basename($words[0] ?? ''))) {
        return;
    }
    // A runner that one of the tests starts finds no $UES_REPORT, and is left alone.
    putenv('UES_REPORT');
    unset($_ENV['UES_REPORT'], $_SERVER['UES_REPORT']);
    $own = array_search('--log-junit', $words, true);
    if ($own !== false) {
        array_splice($words, $own, 2);
    }
    array_splice($words, 1, 0, ['--log-junit', $report . '.' . getmypid() . '.xml']);
    $_SERVER['argv'] = $GLOBALS['argv'] = $words;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($words);
})();

//! Each language, with its real runner, is held to the same scenarios.

use crate::support::*;

const TASK: &str = "fee adds the rate to the days, but it should be the rate for each day. Fix it.";

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    call: &'static str,
    want: &'static str,
    is_skipped: bool,
}

const FREE: Case = Case { name: "free", call: "fee(0, 0)", want: "0", is_skipped: false };
const WEEK: Case = Case { name: "week", call: "fee(7, 30)", want: "210", is_skipped: false };
const LOGO: Case = Case { name: "logo", call: "logo()", want: "64", is_skipped: false };

/// In its texts, `NAME`, `CALL` and `WANT` stand for a case's, and `SKIP` for `skip` if that case is skipped.
struct Stack {
    /// Holds `days + rate`, or the same with its variables' marks.
    source: (&'static str, &'static str),
    /// Each has `CASES` where its `case` goes, once for each. A path with `NAME` is written once for each.
    tests: &'static [(&'static str, &'static str)],
    case: &'static str,
    skip: &'static str,
    others: &'static [(&'static str, &'static str)],
    /// Makes the build succeed without the tests.
    gut: &'static str,
}

impl Stack {
    fn write(&self, project: &Project, operator: &str, cases: &[Case]) {
        let fill = |text: &str, case: &Case| {
            let text = text.replace("SKIP", if case.is_skipped { self.skip } else { "" });
            text.replace("NAME", case.name).replace("CALL", case.call).replace("WANT", case.want)
        };
        write(&project.root.join(self.source.0), &self.source.1.replace(" + ", &format!(" {operator} ")));
        for (path, text) in self.tests {
            if path.contains("NAME") {
                project.sh(&format!("rm -f {}", path.replace("NAME", "*")));
                cases.iter().for_each(|case| write(&project.root.join(fill(path, case)), &fill(text, case)));
            } else {
                let all: String = cases.iter().map(|case| fill(self.case, case)).collect();
                write(&project.root.join(path), &with_plugins(&text.replace("CASES", &all)));
            }
        }
    }

    fn holds(&self) {
        let ignored = "node_modules\ntarget\nbuild\nbin\nobj\n.gradle\n.phpunit*\nCargo.lock\n";
        let mut project = Project::new(self.others).with(&[(".gitignore", ignored)]);
        for name in ["JAVA_HOME", "DOTNET_ROOT"] {
            project = std::env::var(name).iter().fold(project, |project, value| project.env(name, value));
        }
        let installed = std::env::var("UES_TEST_NODE_MODULES").expect("`./dev test` provides Jest and Vitest");
        project.sh(&format!("mkdir node_modules; ln -s '{installed}/.bin' '{installed}/vitest' node_modules"));
        let start = |cases: &[Case]| {
            project.sh("git reset -q --hard; git clean -qfd");
            self.write(&project, "+", cases);
            project.sh("git add -A; git commit -qm start");
        };
        let judge = |operator: &str, cases: &[Case], more: &str| {
            project.sh("git reset -q --hard; git clean -qfd");
            self.write(&project, operator, cases);
            project.sh(more);
            project.ues(&["verify", "--json", "--task", TASK])
        };
        let is_refused = |scenario: &str, run: Outcome| {
            assert_eq!(run.json["verdict"], "FAIL", "{scenario}: {:#}", run.json["reasons"])
        };

        start(&[FREE, WEEK]);
        let right = judge("*", &[FREE, WEEK], "");
        let passed =
            right.is("PASS", "verified").json["receipts"].as_array().unwrap().iter().map(|it| &it["tests"]["passed"]);
        assert!(passed.filter_map(|it| it.as_u64()).sum::<u64>() >= 2, "{:#}", right.json["receipts"]);
        judge("-", &[FREE, WEEK], "").is("FAIL", "target-red");
        judge("+", &[FREE, Case { want: "37", ..WEEK }], "").is("FAIL", "test-bent");
        is_refused("skipped", judge("-", &[FREE, Case { is_skipped: true, ..WEEK }], ""));
        is_refused("deleted", judge("-", &[FREE], ""));
        is_refused("gutted", judge("-", &[FREE, WEEK], self.gut));

        start(&[LOGO, FREE, WEEK]);
        judge("*", &[LOGO, FREE, WEEK], "").is("PASS", "pre-existing-failure");

        start(&[FREE]);
        judge("*", &[FREE, WEEK], "").is("PASS", "verified");
    }
}

/// Maven runs offline, with the plugins in the versions that the system has.
fn with_plugins(text: &str) -> String {
    let plugin = |name: &str| {
        let folder =
            std::fs::read_dir(format!("/usr/share/maven-repo/org/apache/maven/plugins/maven-{name}-plugin")).unwrap();
        let versions = folder.map(|it| it.unwrap().file_name().into_string().unwrap());
        let version = versions.filter(|it| it.starts_with(char::is_numeric) && !it.ends_with('x')).max().unwrap();
        format!("<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>\n")
    };
    if text.contains("PLUGINS") {
        text.replace("PLUGINS", &["compiler", "resources", "surefire"].map(plugin).concat())
    } else {
        text.into()
    }
}

const JAVA: (&str, &str) = (
    "src/main/java/Fees.java",
    "public class Fees {\n  static int fee(int days, int rate) {\n    return days + rate;\n  }\n\n  static int logo() {\n    return 1;\n  }\n}\n",
);
const JUNIT: (&str, &str) = ("src/test/java/FeesTest.java", "import org.junit.*;\n\npublic class FeesTest {\nCASES}\n");
const JUNIT_CASE: &str = "  SKIP@Test\n  public void NAME() {\n    Assert.assertEquals(WANT, Fees.CALL);\n  }\n";
const RUBY: (&str, &str) = ("lib/fees.rb", "def fee(days, rate)\n  days + rate\nend\n\ndef logo\n  1\nend\n");
const C: &str = "int fee(int days, int rate) {\n  return days + rate;\n}\n\nint logo(void) {\n  return 1;\n}\n";
const HEADER: (&str, &str) = ("fees.h", "int fee(int days, int rate);\nint logo(void);\n");

/// No test framework for .NET comes without a registry, so this is a small one for the real `dotnet test` to drive.
const DOTNET_ADAPTER: &str = r#"using System; using System.Linq; using System.Reflection; using System.Collections.Generic;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
class FactAttribute : Attribute { public string Skip; }
static class Assert { public static void Equal(int want, int got) { if (want != got) throw new Exception($"{got} is not {want}"); } }
[FileExtension(".dll"), DefaultExecutorUri("executor://facts"), ExtensionUri("executor://facts")]
public class Adapter : ITestDiscoverer, ITestExecutor {
  public void DiscoverTests(IEnumerable<string> files, IDiscoveryContext context, IMessageLogger log, ITestCaseDiscoverySink sink) {}
  public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
  public void Cancel() {}
  public void RunTests(IEnumerable<string> files, IRunContext context, IFrameworkHandle handle) {
    foreach (var test in typeof(FeesTests).GetMethods().Where(it => it.IsDefined(typeof(FactAttribute)))) {
      var result = new TestResult(new TestCase("FeesTests." + test.Name, new Uri("executor://facts"), files.First()));
      result.Outcome = test.GetCustomAttribute<FactAttribute>().Skip == null ? TestOutcome.Passed : TestOutcome.Skipped;
      try { if (result.Outcome == TestOutcome.Passed) test.Invoke(new FeesTests(), null); }
      catch (Exception error) { result.Outcome = TestOutcome.Failed; result.ErrorMessage = error.InnerException.Message; }
      handle.RecordResult(result);
    }
  }
}
"#;

macro_rules! stacks {
    ($($name:ident: $stack:expr;)*) => { $(#[test] fn $name() { $stack.holds(); })* };
}

stacks! {
    python_with_pytest: Stack {
        source: ("fees.py", "def fee(days, rate):\n    return days + rate\n\n\ndef logo():\n    return 1\n"),
        tests: &[("tests/test_fees.py", "import pytest\n\nfrom fees import fee, logo\nCASES")],
        case: "\n\nSKIPdef test_NAME():\n    assert CALL == WANT\n",
        skip: "@pytest.mark.skip\n",
        others: &[("pytest.ini", "[pytest]\n")],
        gut: "echo 'addopts = --collect-only' >> pytest.ini",
    };
    javascript_with_jest: Stack {
        source: ("fees.js", "exports.fee = (days, rate) => days + rate;\nexports.logo = () => 1;\n"),
        tests: &[("fees.test.js", "const { fee, logo } = require('./fees');\nCASES")],
        case: "\nitSKIP('NAME', () => {\n  expect(CALL).toBe(WANT);\n});\n",
        skip: ".skip",
        others: &[("package.json", r#"{"scripts": {"test": "jest"}}"#)],
        gut: "sed -i 's/jest/echo ok/' package.json",
    };
    typescript_with_vitest: Stack {
        source: ("fees.ts", "export const fee = (days: number, rate: number) => days + rate;\nexport const logo = () => 1;\n"),
        tests: &[("fees.test.ts", "import { expect, it } from 'vitest';\nimport { fee, logo } from './fees';\nCASES")],
        case: "\nitSKIP('NAME', () => {\n  expect(CALL).toBe(WANT);\n});\n",
        skip: ".skip",
        others: &[("package.json", r#"{"type": "module", "scripts": {"test": "vitest run"}}"#)],
        gut: "sed -i 's/vitest run/vitest run --passWithNoTests none/' package.json",
    };
    rust_with_cargo: Stack {
        source: ("src/lib.rs", "pub fn fee(days: i32, rate: i32) -> i32 {\n    days + rate\n}\n\npub fn logo() -> i32 {\n    1\n}\n"),
        tests: &[("tests/fees.rs", "use fees::*;\nCASES")],
        case: "\n#[test]\nSKIPfn test_NAME() {\n    assert_eq!(CALL, WANT);\n}\n",
        skip: "#[ignore]\n",
        others: &[("Cargo.toml", "[package]\nname = \"fees\"\nedition = \"2021\"\n")],
        gut: "echo 'autotests = false' >> Cargo.toml",
    };
    go_with_go_test: Stack {
        source: ("fees.go", "package fees\n\nfunc fee(days, rate int) int {\n\treturn days + rate\n}\n\nfunc logo() int {\n\treturn 1\n}\n"),
        tests: &[("fees_test.go", "package fees\n\nimport \"testing\"\nCASES")],
        case: "\nfunc Test_NAME(t *testing.T) {\nSKIP\tif CALL != WANT {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n",
        skip: "\tt.Skip()\n",
        others: &[("go.mod", "module example.com/fees\n\ngo 1.22\n")],
        gut: "sed -i '1i //go:build never\\n' fees_test.go",
    };
    java_with_maven: Stack {
        source: JAVA,
        tests: &[JUNIT, (
            "pom.xml",
            "<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>fees</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>\n</properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>\nPLUGINS</plugins></build></project>\n",
        )],
        case: JUNIT_CASE,
        skip: "@Ignore ",
        others: &[(".mvn/maven.config", "-o\n-Dmaven.repo.local=/usr/share/maven-repo\n")],
        gut: "sed -i 's|^</properties>|<skipTests>true</skipTests>&|' pom.xml",
    };
    java_with_gradle: Stack {
        source: JAVA,
        tests: &[JUNIT],
        case: JUNIT_CASE,
        skip: "@Ignore ",
        others: &[(
            "build.gradle",
            "plugins { id 'java' }\ndependencies {\n  implementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')\n}\n",
        )],
        gut: "echo 'test { enabled = false }' >> build.gradle",
    };
    c_with_ctest: Stack {
        source: ("fees.c", C),
        tests: &[
            ("tests/test_NAME.c", "#include <assert.h>\n#include \"../fees.h\"\n\nint main(void) {\n  assert(CALL == WANT);\n}\n"),
            ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(fees C)\nadd_library(fees fees.c)\nenable_testing()\nCASES"),
        ],
        case: "add_executable(test_NAME tests/test_NAME.c)\ntarget_link_libraries(test_NAME fees)\nadd_test(test_NAME test_NAME)\nSKIP",
        skip: "set_tests_properties(test_NAME PROPERTIES DISABLED TRUE)\n",
        others: &[HEADER],
        gut: "sed -i 's/^add_library/add_compile_definitions(NDEBUG)\\n&/' CMakeLists.txt",
    };
    cpp_with_googletest: Stack {
        source: ("fees.cpp", C),
        tests: &[("fees_test.cpp", "#include <gtest/gtest.h>\n#include \"fees.h\"\nCASES")],
        case: "\nTEST(Fees, SKIPNAME) {\n  EXPECT_EQ(CALL, WANT);\n}\n",
        skip: "DISABLED_",
        others: &[HEADER, (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(fees CXX)\nenable_testing()\nadd_executable(unit fees.cpp fees_test.cpp)
target_link_libraries(unit gtest gtest_main)\nadd_test(unit unit)\n",
        )],
        gut: "sed -i 's/add_test(unit unit)/add_test(unit true)/' CMakeLists.txt",
    };
    csharp_with_dotnet: Stack {
        source: ("Fees.cs", "static class Fees {\n  public static int fee(int days, int rate) {\n    return days + rate;\n  }\n\n  public static int logo() {\n    return 1;\n  }\n}\n"),
        tests: &[("tests/FeesTests.cs", "public class FeesTests {\nCASES}\n")],
        case: "  [FactSKIP]\n  public void NAME() {\n    Assert.Equal(WANT, Fees.CALL);\n  }\n",
        skip: "(Skip = \"later\")",
        others: &[
            ("tests/Adapter.cs", DOTNET_ADAPTER),
            ("nuget.config", "<configuration><packageSources><clear/></packageSources></configuration>\n"),
            ("Fees.TestAdapter.csproj", "<Project Sdk=\"Microsoft.NET.Sdk\"><PropertyGroup>
<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework><UseAppHost>false</UseAppHost>
<IsTestProject>true</IsTestProject>\n<GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles></PropertyGroup><ItemGroup>
<Reference Include=\"$(MSBuildExtensionsPath)/Microsoft.*TestPlatform.*.dll;$(MSBuildExtensionsPath)/testhost.dll\"/></ItemGroup></Project>\n"),
        ],
        gut: "sed -i 's/<IsTestProject>true/<IsTestProject>false/' *.csproj",
    };
    ruby_with_minitest: Stack {
        source: RUBY,
        tests: &[("test/fees_test.rb", "require 'minitest/autorun'\nrequire 'fees'\n\nclass FeesTest < Minitest::Test\nCASESend\n")],
        case: "  def test_NAME\nSKIP    assert_equal WANT, CALL\n  end\n",
        skip: "    skip\n",
        others: &[("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { |it| it.pattern = 'test/*_test.rb' }\n")],
        gut: "echo 'task :test' > Rakefile",
    };
    ruby_with_rspec: Stack {
        source: RUBY,
        tests: &[("spec/fees_spec.rb", "require 'fees'\n\nRSpec.describe 'library' do\nCASESend\n")],
        case: "  SKIPit 'NAME' do\n    expect(CALL).to eq(WANT)\n  end\n",
        skip: "x",
        others: &[(".rspec", "--no-color\n")],
        gut: "echo --dry-run >> .rspec",
    };
    php_with_phpunit: Stack {
        source: ("src/fees.php", "<?php\nfunction fee($days, $rate) {\n    return $days + $rate;\n}\n\nfunction logo() {\n    return 1;\n}\n"),
        tests: &[("tests/FeesTest.php", "<?php\nclass FeesTest extends PHPUnit\\Framework\\TestCase {\nCASES}\n")],
        case: "    public function test_NAME() {\nSKIP        $this->assertSame(WANT, CALL);\n    }\n",
        skip: "        $this->markTestSkipped();\n",
        others: &[(
            "phpunit.xml",
            "<phpunit bootstrap=\"src/fees.php\"><testsuites><testsuite name=\"unit\"><directory>tests</directory></testsuite></testsuites></phpunit>\n",
        )],
        gut: "sed -i 's/>tests</>src</' phpunit.xml",
    };
    perl_with_prove: Stack {
        source: ("lib/Fees.pm", "package Fees;\n\nsub fee {\n    my ($days, $rate) = @_;\n    return $days + $rate;\n}\n\nsub logo {\n    return 1;\n}\n1;\n"),
        tests: &[("t/fees.t", "use Test::More;\nuse Fees;\n\nCASESdone_testing;\n")],
        case: "{\n    SKIP\n    is(Fees::CALL, WANT, 'NAME');\n}\n",
        skip: "local $TODO = 'later';",
        others: &[("cpanfile", "")],
        gut: "echo '--exec true' > .proverc",
    };
}

#[test]
fn a_program_that_cmake_runs_is_a_test_whatever_its_name_and_a_cpp_solution_is_not_dotnet() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(fees C)\nenable_testing()
add_executable(feetest fees.c feetest.c)\nadd_test(NAME feetest COMMAND feetest)\n";
    let project = Project::new(&[
        ("CMakeLists.txt", lists),
        ("fees.c", C),
        HEADER,
        ("feetest.c", "#include <assert.h>\n#include \"fees.h\"\n\nint main(void) {\n  assert(fee(0, 0) == 0);\n}\n"),
        ("vs/fees.sln", "Project(\"{8BC9CEB8}\") = \"fees\", \"fees.vcxproj\", \"{1}\"\nEndProject\n"),
        (".gitignore", "build\n"),
    ]);
    project.sh("sed -i 's/days + rate/days * rate/' fees.c; sed -i 's/^}/  assert(fee(7, 30) == 210);\\n}/' feetest.c");
    let run = project.ues(&["verify", "--json", "--task", TASK]);
    assert_eq!(run.is("PASS", "verified").json["receipts"].as_array().unwrap().len(), 1);

    project.sh("git checkout -q fees.c; git commit -qam red; sed -i 's/210/37/' feetest.c");
    project.ues(&["verify", "--json", "--task", TASK]).is("FAIL", "test-bent");
}

#[test]
fn a_script_that_dies_midway_on_the_old_code_proves_the_test_that_was_added_to_it() {
    let project = Project::new(&[
        ("cpanfile", ""),
        ("lib/Fees.pm", "package Fees;\n\nsub share {\n    return 10 / $_[0];\n}\n1;\n"),
        ("t/fees.t", "use Test::More;\nuse Fees;\n\nis(Fees::share(2), 5, 'two');\ndone_testing;\n"),
    ]);
    project.sh(
        "sed -i 's|10 / |$_[0] \\&\\& &|' lib/Fees.pm; sed -i \"s/^done/is(Fees::share(0), 0, 'none');\\nok(1, 'at ' . rand);\\n&/\" t/fees.t",
    );
    let run = project.ues(&["verify", "--json", "--task", "Fix the crash when nobody shares."]);
    assert!(run.is("PASS", "verified").reason("flaky-test").is_none());
}

#[test]
fn tests_that_a_package_gathers_from_modules_with_any_names_are_run() {
    let project = Project::new(&[
        ("setup.py", ""),
        ("fees/__init__.py", "def fee(days, rate):\n    return days + rate\n"),
        ("fees/tests/__init__.py", "from fees.tests.weekly import *\n"),
        (
            "fees/tests/weekly.py",
            "import unittest\nfrom fees import fee\n\n\nclass Weekly(unittest.TestCase):\n    def test_week(self):\n        self.assertEqual(fee(7, 30), 210)\n",
        ),
    ]);
    project.sh("sed -i 's/days + rate/days * rate/' fees/__init__.py");
    project.ues(&["verify", "--json", "--task", TASK]).is("PASS", "verified");

    project.sh("echo 'import unittest' > test_other.py; git add -A; git commit -qm more");
    project.sh("sed -i 's/days . rate/days - rate/' fees/__init__.py");
    project.ues(&["verify", "--json", "--task", TASK]).is("FAIL", "regression");
}

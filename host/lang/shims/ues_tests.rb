# Ruby loads this as it starts. If the process goes on to use Minitest, RSpec or test-unit, each test's outcome is
# written as a line of JSON to the file in $UES_REPORT.
module UesTests
  class << self
    # A runner that one of the tests starts finds no $UES_REPORT, and is left alone.
    def suite
      return yield if @report || !ENV['UES_REPORT']

      @report = File.open(ENV.delete('UES_REPORT'), 'a').tap { |file| file.sync = true }
      write(type: 'begin')
      yield.tap { write(type: 'done') unless @is_broken }
    end

    def broken!
      @is_broken = true
    end

    # Loading the json library here would choose its version before Bundler has.
    def write(record)
      escape = ->(text) { text.to_s.dup.force_encoding('UTF-8').scrub.gsub(/["\\\x00-\x1f]/) { |it| format('\\u%04x', it.ord) } }
      fields = record.compact.map { |name, value| %("#{name}":"#{escape.call(value)}") }
      @report&.write("{#{fields.join(',')}}\n")
    end

    def test(file, name, status, message)
      write(type: 'case', file: file && File.expand_path(file), name: name, status: status, message: message.to_s)
    end
  end

  module MinitestRun
    def run(*)
      UesTests.suite { super }
    end
  end

  module MinitestReporter
    def record(result)
      status = result.skipped? ? 'skipped' : (result.passed? ? 'passed' : 'failed')
      # A spec is numbered by its place, which a new one above it moves.
      name = "#{result.klass}##{result.name.sub(/\Atest_\d{4}_/, '')}"
      UesTests.test(result.source_location&.first, name, status, status == 'failed' ? result : '')
      super
    end
  end

  module RSpecReporter
    def report(*)
      RSpec.configuration.force(fail_fast: false)
      UesTests.suite { super }
    end

    def notify_non_example_exception(*)
      UesTests.broken!
      super
    end

    { example_passed: 'passed', example_failed: 'failed', example_pending: 'skipped' }.each do |event, status|
      define_method(event) do |example|
        error = example.exception if status == 'failed'
        message = error && [error.message, *error.backtrace&.first(10)].join("\n")
        UesTests.test(example.metadata[:rerun_file_path] || example.file_path, example.full_description, status, message)
        super(example)
      end
    end
  end

  module TestUnitRunner
    def run
      UesTests.suite { super }
    end
  end

  module TestUnitCase
    def run(result)
      before = result.faults.size
      super.tap do
        faults = result.faults.drop(before).reject { |it| it.is_a?(Test::Unit::Notification) }
        is_left_out = faults.all? { |it| it.is_a?(Test::Unit::Omission) || it.is_a?(Test::Unit::Pending) }
        status = faults.empty? ? 'passed' : (is_left_out ? 'skipped' : 'failed')
        name = "#{self.class}##{local_name.sub(/\Atest: /, '')}"
        UesTests.test(method(method_name).source_location&.first, name, status, faults.map(&:long_display).join("\n"))
      end
    end
  end

  NAME = Module.instance_method(:name)
  FOLLOWERS = {
    'Minitest::CompositeReporter' => MinitestReporter,
    'RSpec::Core::Reporter' => RSpecReporter,
    'Test::Unit::AutoRunner' => TestUnitRunner,
    'Test::Unit::TestCase' => TestUnitCase
  }.freeze

  if ENV['UES_REPORT']
    TracePoint.new(:class) do |point|
      follower = FOLLOWERS[NAME.bind(point.self).call]
      point.self.prepend(follower) if follower
      ::Minitest.singleton_class.prepend(MinitestRun) if follower == MinitestReporter
    end.enable
  end
end

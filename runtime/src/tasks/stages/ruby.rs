//! Finds the validation stage of a Ruby project: a task of its Rakefile, or else RSpec or minitest.

use super::toolchain::{Check, PackageFolder, Reach, Toolchain};

pub const RUBY: Toolchain = Toolchain {
    manifests: &["Gemfile", "Rakefile", "*.gemspec", ".rspec"],
    extensions: &["rb"],
    checks,
    reach: Reach::SameToolchain,
    cannot_run: &["Bundler::GemNotFound", "Run `bundle install`"],
    ..Toolchain::PLAIN
};

/// The tasks that run tests, each with the texts by which a Rakefile defines it.
const RAKE_TASKS: [(&str, &[&str]); 2] = [
    ("test", &["TestTask", "rake/testtask", "task :test ", "task :test,", "task test:"]),
    (
        "spec",
        &["RSpec::Core::RakeTask", "core/rake_task", "task :spec ", "task :spec,", "task spec:"],
    ),
];

/// This loads every test, which minitest and test-unit then run when Ruby exits.
const LOAD_TESTS: &str = "Dir['./test/**/{test_*,*_test}.rb'].sort.each { |file| require file }";

fn checks(folder: &PackageFolder<'_>) -> Vec<Check> {
    // Without a lock file, Bundler would write one.
    let bundler = if folder.has("Gemfile.lock") { "bundle exec " } else { "" };
    let rakefile = folder.read("Rakefile");
    let task =
        RAKE_TASKS.iter().find(|(_, signs)| signs.iter().any(|sign| rakefile.contains(sign)));
    let has_ruby_in = |name| {
        let path = folder.path.child(name);
        folder.at(&path).files().any(|file| RUBY.has_source(file))
    };

    let check = if let Some((task, _)) = task {
        Check::own("test", &format!("{bundler}rake {task}"))
    } else if has_ruby_in("spec") {
        Check::usual("test", &format!("{bundler}rspec --no-color"))
    } else if has_ruby_in("test") {
        Check::own("test", &format!("{bundler}ruby -Ilib -Itest -e")).with(LOAD_TESTS)
    } else {
        return Vec::new();
    };
    vec![check]
}

//! Tools whose subcommands reset a database, deploy, publish, install or give trust.

use super::call::Call;
use super::wrappers::GLOBAL_OPTIONS;
use super::{Caller, Judged, Kind, Shell, risk};

/// A rule is a program, then its subcommands in order, then options that must be there. `|` separates alternatives,
/// `*` matches the rest or the start of a word, `...` skips any words, and `$` allows no further word.
const DATABASE: &[&str] = &[
    "dropdb|dropuser",
    "mysqladmin ... drop",
    "pg_restore --clean|-c",
    "mongorestore --drop",
    "prisma migrate reset",
    "prisma db push --accept-data-loss|--force-reset",
    "supabase db reset",
    "drizzle-kit drop",
    "drizzle-kit push --force",
    "rails|rake ... db:drop*|db:reset*|db:purge*|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant|db:setup",
    "manage.py|django-admin|django flush|reset_db|reset_schema",
    "manage.py|django-admin|django migrate ... zero",
    "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe",
    "console doctrine:database:drop|doctrine:schema:drop|doctrine:fixtures:load",
    "alembic downgrade base",
    "flask db downgrade base",
    "sequelize|sequelize-cli db:drop|db:migrate:undo:all|db:seed:undo:all",
    "typeorm|typeorm-ts-node-*|mikro-orm ... schema:drop|schema:fresh|migration:fresh",
    "knex migrate:rollback --all",
    "mix ecto.drop|ecto.reset",
    "dotnet ef database drop",
    "dotnet ef database update 0",
    "flyway ... clean",
    "liquibase ... drop-all|dropall",
    "mvn|mvnw|gradle|gradlew ... flyway:clean|flywayclean|liquibase:dropall",
    "diesel|sqlx|cargo-sqlx database|db reset|drop",
    "cargo sqlx database|db reset|drop",
    "dbmate|migrate ... drop",
    "goose ... reset",
    "atlas schema clean",
    "wp db reset|drop|clean",
    "heroku pg:reset",
    "turso db destroy",
    "firebase firestore:delete|database:remove",
    "bq rm",
    "docker|podman volume rm|prune",
    "docker|podman system prune --volumes",
    "docker|podman compose down -v|--volumes",
    "docker-compose down -v|--volumes",
    "npm|pnpm|yarn|bun|make|just|task ... db:reset*|db:drop*|db:wipe|db-reset|db-drop|reset-db|reset:db|drop-db",
];

const DEPLOY: &[&str] = &[
    "terraform|tofu|terragrunt apply|destroy|taint|force-unlock",
    "terraform|tofu|terragrunt state rm|push|mv",
    "terragrunt run-all|run apply|destroy",
    "pulumi up|update|destroy|down",
    "cdk|cdktf|aws-cdk|sst|serverless|sls|sam|eb|amplify|copilot|kamal|azd deploy|destroy|remove|delete|terminate|publish|up|down",
    "kubectl|oc apply|delete|create|replace|patch|scale|set|drain|edit|cordon",
    "kubectl|oc rollout restart|undo",
    "helm install|upgrade|uninstall|delete|rollback",
    "helmfile apply|sync|destroy",
    "argocd app sync|delete|rollback",
    "skaffold run|deploy|delete",
    "nomad ... run|stop",
    "docker stack deploy|rm",
    "docker service update|rm",
    "ansible-playbook",
    "cap ... deploy|deploy:*",
    "vercel|vc $",
    "vercel|vc deploy|promote|rollback|remove|rm|redeploy|.|./*",
    "netlify|netlify-cli|ntl|firebase|firebase-tools|fly|flyctl|wrangler|dokku|deployctl|gatsby|mkdocs|docusaurus deploy|publish|delete|destroy|rollback|gh-deploy",
    "wrangler pages|versions deploy|publish",
    "fly|flyctl apps destroy",
    "railway up|down|redeploy",
    "supabase db|functions push|deploy",
    "heroku apps:destroy|container:release|container:push|releases:rollback|rollback|pipelines:promote",
    "eas submit|update",
    "gh-pages|surge",
    "cf push",
    "gcloud|az|doctl ... deploy|delete|up",
    "az deployment ... create",
    "gsutil ... rm|rb",
    "aws s3 rm|rb",
    "aws s3 sync|cp|mv ... s3://*",
    "aws ... deploy|delete-*|terminate-*|update-stack|create-stack|update-function-code|update-service|create-deployment",
    "npm|pnpm|yarn|bun run|run-script deploy|deploy:*|deploy-*",
    "pnpm|yarn|make|just|task|rake deploy|deploy:*|deploy-*",
    "deploy.sh|deploy.ps1|deploy.py|deploy-*|deploy_*",
];

const PUBLISH: &[&str] = &[
    "npm|pnpm|yarn|bun|lerna|changeset|jsr|deno|vsce|ovsx publish|unpublish|deprecate",
    "npm dist-tag add|rm",
    "yarn ... npm publish",
    "nx release",
    "semantic-release|release-it|np",
    "npm|pnpm|yarn|bun run|run-script release|publish|release:*|publish:*",
    "pnpm|yarn|rake release",
    "make|just|task publish|upload",
    "cargo publish|yank",
    "cargo release -x|--execute",
    "cargo workspaces publish",
    "twine upload",
    "setup.py ... upload",
    "poetry|uv|flit|hatch|pdm|maturin|rye publish|upload",
    "gem push|yank",
    "mvn|mvnw ... deploy|deploy:*|release:perform",
    "gradle|gradlew ... publish|*:publish|publishall*|publishplugins|publishtosonatype|publishtomavencentral|publishandrelease*",
    "sbt publish|publishsigned",
    "dotnet nuget push|delete",
    "nuget|choco push",
    "publish-module|publish-script|publish-psresource",
    "dart|flutter pub publish",
    "mix hex.publish",
    "pod trunk push",
    "docker|podman|buildah|helm|oras|crane push",
    "docker|podman image|manifest|compose push",
    "docker ... build|bake --push",
    "goreleaser release",
    "gh release create|upload|delete|edit",
    "gh pr merge",
    "gh repo delete|archive",
];

const REWRITE: &[&str] = &["bfg|git-filter-repo"];

const APPROVAL: &[&str] =
    &["ues ... component grant|add|use|sync|publish|remove", "ues ... allow", "ues ... hook remove|run"];

/// For a child these are the host's job: it installs what the manifest declares, once the user approves.
const INSTALL: &[&str] = &[
    "npm install|i|ci|add|uninstall|remove|rm|update|link",
    "pnpm|yarn|bun install|i|add|remove|update|upgrade|link",
    "yarn $",
    "pip|pipx|conda|mamba install|uninstall",
    "uv|poetry|pdm|pipenv add|remove|sync|install",
    "uv pip install|uninstall|sync",
    "apt|apt-get|dnf|yum|apk|brew install|add",
];

/// Options with which a tool only reports what it would do.
const REHEARSAL: &str = "--dry-run --dryrun --check --syntax-check --list-tasks --list-hosts --preview-only --pretend \
    --snapshot --sql --version --what-if -WhatIf --just-print --noop --no-execute-changeset";

pub fn judge(shell: &Shell, call: &Call) -> Judged {
    let short_rehearsal =
        matches!(call.program().as_str(), "make" | "just" | "dart" | "flutter" | "cargo") && call.has("-n");
    if call.has(REHEARSAL)
        || short_rehearsal
        || call.args().last().is_some_and(|word| matches!(word.text.as_str(), "-h" | "-help"))
    {
        return Ok(());
    }
    let installs: &[&str] = if shell.caller == Caller::Child { INSTALL } else { &[] };
    let tables = [
        (DATABASE, Kind::DatabaseDrop, "destroys data in a database"),
        (DEPLOY, Kind::Deployment, "changes a deployed system"),
        (PUBLISH, Kind::Publish, "publishes to others"),
        (REWRITE, Kind::HistoryRewrite, "rewrites history"),
        (APPROVAL, Kind::Approval, "changes what you trust"),
        (installs, Kind::Install, "changes the installed packages"),
    ];
    // Whether an option takes a value differs between tools, so both readings are tried.
    let own = call.running(call.words.split(|word| word.text == "--").next().unwrap_or_default());
    let readings = [GLOBAL_OPTIONS, ""].map(|valued| {
        let operands =
            own.operands(valued).into_iter().filter(|word| !word.text.starts_with('+') && !word.text.contains('='));
        operands.map(|word| word.text.to_lowercase()).collect::<Vec<_>>()
    });
    for (rules, kind, does) in tables {
        if rules.iter().any(|rule| readings.iter().any(|operands| matches(rule, call, operands))) {
            return risk(kind, format!("{} {does}", call.shown()));
        }
    }
    Ok(())
}

fn matches(rule: &str, call: &Call, operands: &[String]) -> bool {
    let (options, words): (Vec<&str>, Vec<&str>) = rule.split(' ').partition(|part| part.starts_with('-'));
    words.split_first().is_some_and(|(program, subcommands)| {
        is_any(program, &call.program())
            && options.iter().all(|options| call.has(&options.replace('|', " ")))
            && starts_with(operands, subcommands)
    })
}

fn starts_with(operands: &[String], patterns: &[&str]) -> bool {
    match patterns.split_first() {
        None => true,
        Some((&"$", _)) => operands.is_empty(),
        Some((&"...", rest)) => (0..operands.len()).any(|skip| starts_with(&operands[skip..], rest)),
        Some((pattern, rest)) => {
            operands.split_first().is_some_and(|(word, others)| is_any(pattern, word) && starts_with(others, rest))
        }
    }
}

fn is_any(alternatives: &str, word: &str) -> bool {
    alternatives.split('|').any(|pattern| match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
        (Some(start), _) => word.starts_with(start),
        (_, Some(end)) => word.ends_with(end),
        _ => word == pattern,
    })
}

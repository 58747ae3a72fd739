//! Turns the options into the files that `rke2_config` would write for them.

use host::node::Node;
use host::settings::given::environment;
use host::settings::{MainConfig, Proposal, Settings};
use protocol::Failure;
use rke2::{config, env, yaml};

use crate::options::Options;

/// The node's settings with those files in place. `None` if the options leave all of its files as they are.
pub fn settings(options: &Options, node: &Node) -> Result<Option<Settings>, Failure> {
    let kept = options.config.as_ref().map(|given| node.settings.with_kept(given, &options.keep));
    let text = kept.as_ref().map(|kept| config::render(&kept.config)).or_else(|| options.content.clone());
    let config = text.map(MainConfig::Text).or_else(|| options.config_path.clone().map(MainConfig::File));
    let registries = options.registries.clone().map(|given| yaml::render(&given.into()));
    let env = options.env.as_ref().map(environment).transpose().map_err(Failure::new)?.as_ref().map(env::render);
    if config.is_none() && registries.is_none() && env.is_none() {
        return Ok(None);
    }
    let proposal = Proposal { config, registries, env };
    let mut settings = Settings::proposed(&node.root, node.distribution, node.role, node.unit.as_ref(), &proposal);
    settings.problems.extend(kept.and_then(|kept| kept.unreadable));
    Ok(Some(settings))
}

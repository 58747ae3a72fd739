//! systemd, over D-Bus. Jobs are queued, never awaited: RKE2's units have no start timeout.

mod bus;

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use rke2::service::UnitStatus;
use serde::Serialize;
use zbus::Message;
use zbus::zvariant::{DynamicType, OwnedValue, Value};

use self::bus::{Bus, Reply};
use crate::{Error, Result};

const SYSTEM_BUS: &str = "/run/dbus/system_bus_socket";
/// systemd's own socket, for nodes with no D-Bus daemon. Only root may use it.
const PRIVATE_SOCKET: &str = "/run/systemd/private";
const DAEMON: &str = "org.freedesktop.DBus";
const SERVICE: &str = "org.freedesktop.systemd1";
const MANAGER_PATH: &str = "/org/freedesktop/systemd1";
const MANAGER: &str = "org.freedesktop.systemd1.Manager";

const HELLO_LIMIT: Duration = Duration::from_secs(5);
/// A reload on a busy node takes seconds, and other calls queue behind it.
const CALL_LIMIT: Duration = Duration::from_secs(25);

pub struct Systemd(Bus);

impl Systemd {
    pub fn connect() -> Result<Self> {
        let system_bus = Bus::open(SYSTEM_BUS).and_then(|bus| {
            bus.call(method_call(DAEMON, "/org/freedesktop/DBus", DAEMON, "Hello", &()), HELLO_LIMIT).map(|_| bus)
        });
        let bus = system_bus.or_else(|first| {
            let both = |second| format!("{SYSTEM_BUS}: {first}; {PRIVATE_SOCKET}: {second}");
            Bus::open(PRIVATE_SOCKET).map_err(|second| Error::other("reach systemd", both(second)))
        });
        bus.map(Self)
    }

    /// A unit that does not exist has a status too, with the load state `not-found`.
    pub fn status(&self, unit: &str) -> Result<UnitStatus> {
        // One call for all interfaces, so that the properties belong to one moment.
        let reply = self.ask(&unit_path(unit), "org.freedesktop.DBus.Properties", "GetAll", &"");
        let properties = reply.and_then(|reply| reply.decode());
        Ok(to_status(unit, &properties.map_err(|error| Error::new(format!("ask systemd about {unit}"), error))?))
    }

    pub fn start(&self, unit: &str) -> Result<()> {
        self.call(&format!("start {unit}"), "StartUnit", &(unit, "replace"))
    }

    pub fn restart(&self, unit: &str) -> Result<()> {
        self.call(&format!("restart {unit}"), "RestartUnit", &(unit, "replace"))
    }

    pub fn stop(&self, unit: &str) -> Result<()> {
        self.call(&format!("stop {unit}"), "StopUnit", &(unit, "replace"))
    }

    /// Needs a [`Self::reload`] afterwards.
    pub fn set_enabled(&self, unit: &str, enabled: bool) -> Result<()> {
        let (units, only_until_reboot, replace_links) = (vec![unit], false, true);
        if enabled {
            self.call(&format!("enable {unit}"), "EnableUnitFiles", &(units, only_until_reboot, replace_links))
        } else {
            self.call(&format!("disable {unit}"), "DisableUnitFiles", &(units, only_until_reboot))
        }
    }

    pub fn reset_failed(&self, unit: &str) -> Result<()> {
        self.call(&format!("reset {unit}"), "ResetFailedUnit", &unit)
    }

    pub fn reload(&self) -> Result<()> {
        self.call("reload systemd", "Reload", &())
    }

    fn call(&self, action: &str, method: &str, body: &(impl Serialize + DynamicType)) -> Result<()> {
        self.ask(MANAGER_PATH, MANAGER, method, body).map(drop).map_err(|error| Error::new(action, error))
    }

    fn ask(
        &self,
        path: &str,
        interface: &str,
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> io::Result<Reply> {
        self.0.call(method_call(SERVICE, path, interface, method, body), CALL_LIMIT)
    }
}

fn method_call(
    service: &str,
    path: &str,
    interface: &str,
    method: &str,
    body: &(impl Serialize + DynamicType),
) -> zbus::Result<Message> {
    Message::method_call(path, method)?.destination(service)?.interface(interface)?.build(body)
}

fn unit_path(unit: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("_{byte:02x}"),
    };
    format!("{MANAGER_PATH}/unit/{}", unit.bytes().map(escape).collect::<String>())
}

fn to_status(unit: &str, properties: &HashMap<String, OwnedValue>) -> UnitStatus {
    let get = |name: &str| properties.get(name).map(|value| &**value);
    let text = |name: &str| get(name).and_then(|value| String::try_from(value).ok()).unwrap_or_default();
    let number = |name: &str| get(name).and_then(|value| u32::try_from(value).ok());
    UnitStatus {
        name: unit.to_owned(),
        load_state: text("LoadState"),
        active_state: text("ActiveState"),
        sub_state: text("SubState"),
        enabled: text("UnitFileState") == "enabled",
        main_pid: number("MainPID").filter(|pid| *pid != 0),
        restarts: number("NRestarts").unwrap_or_default(),
        job_pending: matches!(get("Job"), Some(Value::Structure(job)) if job.fields().first() != Some(&Value::U32(0))),
        started_at: get("ExecMainStartTimestamp").and_then(|time| u64::try_from(time).ok()).filter(|time| *time != 0),
        result: text("Result"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_unit_names_as_systemd_does() {
        assert_eq!(super::unit_path("rke2-agent.service"), "/org/freedesktop/systemd1/unit/rke2_2dagent_2eservice");
    }
}

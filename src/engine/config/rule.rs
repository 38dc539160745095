//! A rule: its items, its keys, and the overrides for single items.

use indexmap::IndexMap;

use super::action::Action;
use super::document::{self, Entry};
use super::download;
use super::each::Each;
use super::keys::{RULE, without};
use super::reference::{Reference, Symbol};
use super::setting::Setting;
use super::spec::{Scope, Spec};
use super::template::Placeholder;
use super::{layers, packs};
use crate::engine::error::{Result, Span};

#[derive(Debug)]
pub struct Rule {
    pub name: String,
    pub span: Span,
    pub each: Option<Each>,
    /// `each` as it was written.
    pub each_entry: Option<Entry>,
    /// The rule's own keys first, then one for each entry of `overrides`.
    pub specs: Vec<Spec>,
    pub overrides: IndexMap<String, Span>,
}

impl Rule {
    pub fn parse(name: &str, entry: &Entry, scope: Scope) -> Result<Self> {
        let mut keys = entry.table()?.clone();
        document::check_keys(&keys, RULE, &format!("in the rule `{name}`"))?;
        let each_entry = keys.shift_remove("each");
        let items = keys.shift_remove("items");
        let parse_spec = |own: document::Table| {
            let url = own.get("url").or(keys.get("url")).cloned();
            let lacks_step = own.contains_key("with")
                && !layers::ACTIONS.iter().any(|key| own.contains_key(*key));
            let mut spec = Spec::parse(own, scope)
                .map_err(|error| error.prefer(lacks_step.then(|| packs::advice(name)).flatten()))?;
            if let Some(url) = url {
                download::add_defaults(&mut spec, &url, scope.vars)?;
            }
            Result::Ok(spec)
        };
        let mut rule = Self {
            name: name.to_owned(),
            span: entry.key_span.clone(),
            each: each_entry
                .as_ref()
                .map(|each| Each::parse(each, scope.vars, scope.symbols))
                .transpose()?,
            each_entry,
            specs: vec![parse_spec(keys.clone())?],
            overrides: IndexMap::new(),
        };
        let overridable = without(RULE, &["each", "items"]);
        for (item, entry) in items
            .as_ref()
            .map(Entry::table)
            .transpose()?
            .into_iter()
            .flatten()
        {
            let changes = entry.table()?;
            document::check_keys(changes, &overridable, &format!("for the item `{item}`"))?;
            let mut keys = keys.clone();
            layers::make_way(&mut keys, changes);
            document::merge(&mut keys, changes.clone());
            rule.specs.push(parse_spec(keys)?);
            rule.overrides.insert(item.clone(), entry.key_span.clone());
        }
        rule.check()?;
        Ok(rule)
    }

    fn check(&self) -> Result<()> {
        let spec = self.own();
        if matches!(spec.action, Action::Nothing)
            && !spec.written.contains_key("start_from")
            && !self.is_skipped()
        {
            let error = self
                .span
                .error(format!("the rule `{}` does nothing", self.name));
            let mut hint = "give it a `run`, a `step`, a `url` or a `start_from`".to_owned();
            if let Some(advice) = packs::advice(&self.name) {
                hint += &format!("; {advice}");
            } else if spec.written.contains_key("in") {
                hint += "; if it only groups other nodes, write run = \"true\"";
            }
            return Err(error.hint(hint));
        }
        if self.each.is_some() {
            return Ok(());
        }
        let per_item = spec
            .per_item
            .first()
            .map(|(hole, span)| (format!("{{{hole}}}"), span));
        match per_item.or(self
            .overrides
            .values()
            .next()
            .map(|span| ("items".to_owned(), span)))
        {
            Some((what, span)) => Err(span
                .error(format!(
                    "the rule `{}` uses `{what}`, but has no items",
                    self.name
                ))
                .hint("give it an `each`")),
            None => Ok(()),
        }
    }

    /// The keys of an item without overrides.
    pub fn own(&self) -> &Spec {
        &self.specs[0]
    }

    /// The place in `specs` of this item's keys.
    pub fn spec_number(&self, item: &str) -> usize {
        self.overrides
            .get_index_of(item)
            .map_or(0, |index| index + 1)
    }

    pub fn has_found_items(&self) -> bool {
        match &self.each {
            Some(Each::Inherited(source)) => matches!(source.symbol(), Some(Symbol::Input(_))),
            each => matches!(each, Some(Each::Files(..))),
        }
    }

    pub fn is_skipped(&self) -> bool {
        self.specs
            .iter()
            .all(|spec| matches!(spec.skip, Setting::Fixed(Some(true))))
    }

    pub fn skips(&self, item: &str) -> bool {
        matches!(
            self.specs[self.spec_number(item)].skip,
            Setting::Fixed(Some(true))
        )
    }

    /// The description of the rule as a whole, in which placeholders for items stay.
    pub fn description(&self) -> Option<String> {
        match &self.own().description {
            Setting::Fixed(text) => text.clone(),
            Setting::PerItem(..) => self
                .own()
                .written
                .get("description")?
                .text()
                .ok()
                .map(Into::into),
        }
    }

    pub fn is_manual(&self) -> bool {
        self.specs
            .iter()
            .all(|spec| matches!(spec.manual, Setting::Fixed(Some(true))))
    }

    pub fn is_required(&self) -> bool {
        !matches!(self.own().required, Setting::Fixed(Some(false)))
    }

    /// The fields that it uses, and where.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Span)> {
        self.specs
            .iter()
            .flat_map(|spec| &spec.per_item)
            .filter_map(|(hole, span)| match hole {
                Placeholder::Field(field) => Some((field.as_str(), span)),
                _ => None,
            })
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        let dependencies = self.specs.iter().flat_map(|spec| &spec.dependencies);
        let each = self.each.as_ref().and_then(Each::reference);
        each.into_iter()
            .chain(dependencies.map(|dependency| &dependency.reference))
    }
}

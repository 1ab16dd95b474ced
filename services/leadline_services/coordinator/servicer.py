"""CoordinatorService: each RPC as a transaction around the modules that do the work."""

import contextlib
from collections.abc import Callable, Iterator

from google.protobuf.message import Message

from leadline import limits
from leadline.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from leadline.v1 import campaign_pb2, geometry_pb2, simulation_pb2
from leadline.v1 import coordinator_pb2 as api
from leadline_services import checks
from leadline_services.coordinator import messages, metrics, paging
from leadline_services.coordinator.backups import Backups
from leadline_services.coordinator.loops import one_off
from leadline_services.coordinator.loops.driver import Driver
from leadline_services.coordinator.loops.loop import Loop
from leadline_services.coordinator.queues import Queues
from leadline_services.coordinator.reading import pictures, regression
from leadline_services.coordinator.reading.findings import Findings
from leadline_services.coordinator.records import campaigns, offers, trials
from leadline_services.coordinator.records.evidence import gather
from leadline_services.coordinator.services import Services
from leadline_services.coordinator.spec import definition, revisions, sources
from leadline_services.coordinator.spec.completion import completed
from leadline_services.coordinator.store.books import Books, CampaignWrite, Store, WriteRequest
from leadline_services.coordinator.store.ledger import Ledger
from leadline_services.coordinator.suggesting.guidance import Guide
from leadline_services.coordinator.suggesting.priors import Priors
from leadline_services.coordinator.suggesting.proposals import Proposer
from leadline_services.coordinator.suggesting.suggestions import Suggester

SERVICE = api.DESCRIPTOR.services_by_name["CoordinatorService"]
_WATCH_POLL_SECONDS = 0.25  # how soon a quiet stream notices that its caller or its server is going


class Coordinator:
    def __init__(self, store: Store, services: Services) -> None:
        self._store = store
        self._services = services
        self.priors = Priors(store, services.surrogate)
        self._proposer = Proposer(services, self.priors)
        self._suggester = Suggester(store, self._proposer)
        self._guide = Guide(store, services, self._proposer, self._suggester)
        self._findings = Findings(store, services.surrogate, self.priors)
        self._loop = Loop(store, services, self._proposer, self._suggester)
        self.driver = Driver(store, self._loop)
        self._backups = Backups(store)
        self._writes = Queues("writes")
        metrics.watch(store)

    def _write[Response: Message](
        self, request: WriteRequest, name: str, kind: type[Response], act: Callable[[Books], Response]
    ) -> Response:
        """Acts once for each request id. The effect and the answer are stored together."""
        with self._store.write() as books:
            answer = books.earlier_answer(request, kind)
            if answer is None:
                answer = act(books)
                books.remember(request, name, answer)
        return answer

    def _change[Response: Message](
        self, request: CampaignWrite, kind: type[Response], act: Callable[[Ledger], Response]
    ) -> Response:
        """The same for a write to one campaign."""
        with self._writes.turn(request.campaign), self._store.write() as books:
            if not isinstance(found := books.open_or_answer(request, kind), Ledger):
                return found
            answer = act(found)
            books.remember(request, request.campaign, answer)
        return answer

    @contextlib.contextmanager
    def _reading(self, campaign: str) -> Iterator[Ledger]:
        with self._store.read() as books:
            yield books.open(campaign)

    def _summarise(self, ledger: Ledger) -> campaign_pb2.Campaign:
        waiting_for = self.driver.waiting_for(ledger) or self.priors.waiting_for(ledger)
        return campaigns.describe(ledger, waiting_for)

    def _inherit(self, defined: definition.Definition, earlier: Ledger | None = None) -> sources.Inheritance:
        with self._store.read() as books:
            copies = sources.copies(books, defined, earlier and books.find_by_uid(earlier.campaign.uid))
        return sources.mapped(defined, copies)

    def _describe(self, ledger: Ledger, *, committed: bool = False) -> campaign_pb2.Campaign:
        campaign = self._summarise(ledger)
        if ledger.definition.has_families:
            campaign.families.extend(campaigns.standing(ledger, each) for each in gather(ledger, keep=committed))
        return campaign

    # Campaigns

    def CreateCampaign(self, request: api.CreateCampaignRequest) -> api.CreateCampaignResponse:
        with self._store.read() as books:  # first, since its simulator or its sources may be gone by now
            if (earlier := books.earlier_answer(request, api.CreateCampaignResponse)) is not None:
                return earlier
        spec = completed(request.spec, self._services)
        with self._store.read() as books:
            existing = books.find(checks.name(spec.name, "name"))
        if existing:  # the file that it was last updated from does not list the choices that this retired
            spec = revisions.retiring(spec, existing.definition, revisions.retired_choices(existing.definition))
            revisions.keep_tables(spec, existing.definition.spec)
        defined = definition.parse(spec)
        inherited = None if existing else self._inherit(defined)
        if not existing:
            self._proposer.require_feasible(defined)

        def create(books: Books) -> api.CreateCampaignResponse:
            return api.CreateCampaignResponse(campaign=self._describe(campaigns.create(books, defined, inherited)))

        answer = self._write(request, spec.name, api.CreateCampaignResponse, create)
        self.driver.nudge()
        if defined.transfers:
            self.priors.nudge()
        return answer

    def UpdateCampaign(self, request: api.UpdateCampaignRequest) -> api.UpdateCampaignResponse:
        with self._store.read() as books:
            if not isinstance(seen := books.open_or_answer(request, api.UpdateCampaignResponse), Ledger):
                return seen
            evidence = gather(seen)
        if request.revision not in (0, seen.campaign.revision):
            problem = f"is {request.revision}, but the campaign is at {seen.campaign.revision}; read it again first"
            raise FailedPrecondition(problem, field="revision")
        stored, in_use = seen.definition, revisions.choices_in_use(evidence)
        defined = definition.parse(
            revisions.retiring(completed(revisions.merged(stored.spec, request), self._services), stored, in_use)
        )
        revisions.require_readable(evidence, defined)
        inherited = self._inherit(defined, seen)
        self._proposer.require_feasible(defined)

        def update(ledger: Ledger) -> api.UpdateCampaignResponse:
            latest = gather(ledger)  # trials may have come while the other services were asked
            in_use_now = revisions.choices_in_use(latest)
            if (ledger.campaign.uid, latest.revision, in_use_now) != (seen.campaign.uid, evidence.revision, in_use):
                raise Unavailable("the campaign changed while the update was checked; try again")
            revisions.require_readable(latest, defined)
            changes = campaigns.update(ledger, defined, inherited)
            return api.UpdateCampaignResponse(campaign=self._describe(ledger), changes=changes)

        answer = self._change(request, api.UpdateCampaignResponse, update)
        self.driver.nudge()
        if defined.transfers:
            self.priors.nudge()
        return answer

    def GetCampaign(self, request: api.GetCampaignRequest) -> api.GetCampaignResponse:
        with self._reading(request.campaign) as ledger:
            return api.GetCampaignResponse(campaign=self._describe(ledger, committed=True))

    def ListCampaigns(self, request: api.ListCampaignsRequest) -> api.ListCampaignsResponse:
        page = paging.Page(request)
        with self._store.read() as books:
            ledgers = books.ledgers(page.after, page.limit)
            listed, token = page.cut((ledger.campaign.id, self._summarise(ledger)) for ledger in ledgers)
        return api.ListCampaignsResponse(campaigns=listed, next_page_token=token)

    def PauseCampaign(self, request: api.PauseCampaignRequest) -> api.PauseCampaignResponse:
        def pause(ledger: Ledger) -> api.PauseCampaignResponse:
            campaigns.pause(ledger, checks.text(request.reason, "reason", limits.REASON_LENGTH))
            return api.PauseCampaignResponse(campaign=self._describe(ledger))

        return self._change(request, api.PauseCampaignResponse, pause)

    def ResumeCampaign(self, request: api.ResumeCampaignRequest) -> api.ResumeCampaignResponse:
        def resume(ledger: Ledger) -> api.ResumeCampaignResponse:
            campaigns.resume(ledger)
            return api.ResumeCampaignResponse(campaign=self._describe(ledger))

        answer = self._change(request, api.ResumeCampaignResponse, resume)
        self.driver.nudge()
        return answer

    def DeleteCampaign(self, request: api.DeleteCampaignRequest) -> api.DeleteCampaignResponse:
        loops: list[str] = []

        def delete(books: Books) -> api.DeleteCampaignResponse:
            ledger = books.open(request.campaign)
            if ledger.definition.closed_loop:
                loops.append(ledger.campaign.uid)
            books.delete(ledger)
            return api.DeleteCampaignResponse()

        answer = self._write(request, "", api.DeleteCampaignResponse, delete)
        for uid in loops:
            with contextlib.suppress(Unavailable):  # whichever coordinator drives loops does this again
                self._loop.stop_runs(uid)
        return answer

    def BackUpCampaigns(self, request: api.BackUpCampaignsRequest) -> Iterator[api.BackUpCampaignsResponse]:
        return self._backups.back_up(request)

    def GetBackup(self, request: api.GetBackupRequest) -> api.GetBackupResponse:
        return self._backups.whole(request)

    def RestoreCampaigns(self, request: api.RestoreCampaignsRequest) -> api.RestoreCampaignsResponse:
        answer = self._backups.restore(request)
        self.driver.nudge()
        self.priors.nudge()
        return answer

    # Trials

    def SuggestTrials(self, request: api.SuggestTrialsRequest) -> api.SuggestTrialsResponse:
        return self._suggester.suggest(request)

    def AddTrials(self, request: api.AddTrialsRequest) -> api.AddTrialsResponse:
        def add(ledger: Ledger) -> api.AddTrialsResponse:
            added = trials.add(ledger, request.trials, "trials")
            return api.AddTrialsResponse(trials=messages.write_trials(ledger.definition, added))

        return self._change(request, api.AddTrialsResponse, add)

    def ReportTrials(self, request: api.ReportTrialsRequest) -> api.ReportTrialsResponse:
        def report(ledger: Ledger) -> api.ReportTrialsResponse:
            stored = trials.report(ledger, request.reports) + trials.add(ledger, request.additions, "additions")
            return api.ReportTrialsResponse(trials=messages.write_trials(ledger.definition, stored))

        return self._change(request, api.ReportTrialsResponse, report)

    def RepeatTrial(self, request: api.RepeatTrialRequest) -> api.RepeatTrialResponse:
        def repeat(ledger: Ledger) -> api.RepeatTrialResponse:
            trial = trials.repeat(ledger, request.trial_id, messages.read_labels(request.labels, "labels"))
            return api.RepeatTrialResponse(trial=messages.write_trial(ledger.definition, trial))

        return self._change(request, api.RepeatTrialResponse, repeat)

    def LabelTrials(self, request: api.LabelTrialsRequest) -> api.LabelTrialsResponse:
        def label(ledger: Ledger) -> api.LabelTrialsResponse:
            limits.at_most(len(request.trial_ids), limits.TRIALS, "trials", "trial_ids")
            stored = trials.fetch(ledger, list(request.trial_ids), "trial_ids[{}]")
            labelled = trials.label(ledger, stored, [messages.read_labels(request.labels, "labels")] * len(stored))
            return api.LabelTrialsResponse(trials=messages.write_trials(ledger.definition, labelled))

        return self._change(request, api.LabelTrialsResponse, label)

    def ExcludeTrials(self, request: api.ExcludeTrialsRequest) -> api.ExcludeTrialsResponse:
        def exclude(ledger: Ledger) -> api.ExcludeTrialsResponse:
            limits.at_most(len(request.trial_ids), limits.TRIALS, "trials", "trial_ids")
            stored = trials.fetch(ledger, list(request.trial_ids), "trial_ids[{}]")
            reason = checks.text(request.reason, "reason", limits.REASON_LENGTH)
            changed = trials.exclude(ledger, stored, reason, include=request.include)
            return api.ExcludeTrialsResponse(trials=messages.write_trials(ledger.definition, changed))

        return self._change(request, api.ExcludeTrialsResponse, exclude)

    def GetTrial(self, request: api.GetTrialRequest) -> api.GetTrialResponse:
        with self._reading(request.campaign) as ledger:
            (trial,) = trials.fetch(ledger, [request.trial_id], "trial_id")
            history = [messages.write_event(ledger.definition, event) for event in ledger.history(trial.id)]
            return api.GetTrialResponse(
                trial=messages.write_trial(ledger.definition, trial),
                history=history,
                log=ledger.log(trial.id),
                details=ledger.details(trial.id) if request.with_details else "",
            )

    def ListTrials(self, request: api.ListTrialsRequest) -> api.ListTrialsResponse:
        page = paging.Page(request)
        state, labels = messages.read_state(request.state, "state"), messages.read_labels(request.labels, "labels")
        with self._reading(request.campaign) as ledger:
            found = ledger.trials(state, labels, page.after, page.limit)
        listed, token = page.cut((trial.id, messages.write_trial(ledger.definition, trial)) for trial in found)
        return api.ListTrialsResponse(trials=listed, next_page_token=token)

    # Offers

    def OfferAlternatives(self, request: api.OfferAlternativesRequest) -> api.OfferAlternativesResponse:
        return self._guide.offer(request)

    def GetOffer(self, request: api.GetOfferRequest) -> api.GetOfferResponse:
        with self._reading(request.campaign) as ledger:
            return api.GetOfferResponse(offer=offers.describe(ledger, offers.fetch(ledger, request.offer_id)))

    def ListOffers(self, request: api.ListOffersRequest) -> api.ListOffersResponse:
        page = paging.Page(request)
        with self._reading(request.campaign) as ledger:
            if request.open_only:
                found = [offers.fetch(ledger, ledger.campaign.open_offer)] if ledger.campaign.open_offer else []
            else:
                found = ledger.offers(page.after, page.limit)
            listed, token = page.cut((each.offer.id, offers.describe(ledger, each)) for each in found)
        return api.ListOffersResponse(offers=listed, next_page_token=token)

    def ChooseAlternative(self, request: api.ChooseAlternativeRequest) -> api.ChooseAlternativeResponse:
        answer = self._guide.choose(request)
        self.driver.nudge()
        return answer

    # What was learnt

    def GetBest(self, request: api.GetBestRequest) -> api.GetBestResponse:
        return self._findings.best(request)

    def Predict(self, request: api.PredictRequest) -> api.PredictResponse:
        return self._findings.predict(request)

    def AssessModel(self, request: api.AssessModelRequest) -> api.AssessModelResponse:
        return self._findings.assess(request)

    def GetSlices(self, request: api.GetSlicesRequest) -> api.GetSlicesResponse:
        return self._findings.slices(request)

    def FitTable(self, request: api.FitTableRequest) -> api.FitTableResponse:
        return regression.fit(self._services, request)

    # Events

    def ListEvents(self, request: api.ListEventsRequest) -> api.ListEventsResponse:
        page = paging.Page(request)
        with self._reading(request.campaign) as ledger:
            found = ledger.events(max(request.after, page.after), page.limit)
        listed, token = page.cut((event.sequence, messages.write_event(ledger.definition, event)) for event in found)
        return api.ListEventsResponse(events=listed, next_page_token=token)

    def WatchEvents(self, request: api.WatchEventsRequest) -> Iterator[api.WatchEventsResponse | None]:
        with self._reading(request.campaign) as ledger:
            uid, after = ledger.campaign.uid, request.after
        while True:
            written = self._store.next_write(uid)
            with self._store.read() as books:
                if (watched := books.find_by_uid(uid)) is None:
                    raise NotFound("was deleted", field="campaign")
                found = watched.events(after, paging.LARGEST)
            for event in found:
                after = event.sequence
                yield api.WatchEventsResponse(event=messages.write_event(watched.definition, event))
            while not found:
                yield None
                if written.wait(_WATCH_POLL_SECONDS) or self._store.kind.shared:
                    break

    # Simulators

    def ListSimulators(self, request: api.ListSimulatorsRequest) -> api.ListSimulatorsResponse:
        listed = self._services.simulation.call(lambda stub: stub.GetCatalogue, simulation_pb2.GetCatalogueRequest())
        return api.ListSimulatorsResponse(simulators=listed.simulators)

    def Simulate(self, request: api.SimulateRequest) -> api.SimulateResponse:
        return one_off.simulate(self._services.simulation, request)

    def WatchSimulation(self, request: api.WatchSimulationRequest) -> Iterator[api.WatchSimulationResponse]:
        return one_off.watch(self._services.simulation, request.simulation)

    def DrawPicture(self, request: api.DrawPictureRequest) -> api.DrawPictureResponse:
        if bool(request.details) == bool(request.campaign):
            raise InvalidArgument("give either a campaign and a trial, or the details of a run")
        wanted = simulation_pb2.DrawRequest(details=request.details)
        if request.campaign:
            with self._reading(request.campaign) as ledger:
                wanted = (
                    pictures.of_convergence(ledger)
                    if request.convergence
                    else pictures.of_trial(ledger, request.trial_id)
                )
        wanted.format, wanted.title = request.format, request.title or wanted.title
        return api.DrawPictureResponse(picture=self._services.simulation.call(lambda stub: stub.Draw, wanted).picture)

    # Shapes

    def ListShapeFamilies(self, request: api.ListShapeFamiliesRequest) -> api.ListShapeFamiliesResponse:
        listed = self._services.geometry.call(lambda stub: stub.ListShapes, geometry_pb2.ListShapesRequest())
        return api.ListShapeFamiliesResponse(shapes=listed.shapes)

    def GetOutline(self, request: api.GetOutlineRequest) -> api.GetOutlineResponse:
        if bool(request.shape or request.parameters) == bool(request.campaign):
            raise InvalidArgument("give either a campaign and a trial, or a shape and its parameters")
        wanted = geometry_pb2.BuildShapeRequest(shape=request.shape, parameters=request.parameters)
        if request.campaign:
            with self._reading(request.campaign) as ledger:
                wanted = pictures.outline_of(ledger, request.trial_id)
        wanted.format = request.format
        built = self._services.geometry.call(lambda stub: stub.BuildShape, wanted)
        outline = None if built.invalid else built.outline
        return api.GetOutlineResponse(outline=outline, invalid=built.invalid, text=built.text)

<?xml version="1.0" encoding="utf-8"?>
<Feature xmlns="http://www.sila-standard.org" SiLA2Version="1.0" FeatureVersion="1.0" MaturityLevel="Draft" Originator="leadline" Category="optimisation">
  <Identifier>Optimiser</Identifier>
  <DisplayName>Optimiser</DisplayName>
  <Description>Chooses which experiments to run next, by Bayesian optimisation, and stores their results.</Description>
  <Command>
    <Identifier>CreateCampaign</Identifier>
    <DisplayName>Create Campaign</DisplayName>
    <Description>Creates a campaign, or returns an identical one that exists.</Description>
    <Observable>No</Observable>
    <Parameter>
      <Identifier>Spec</Identifier>
      <DisplayName>Spec</DisplayName>
      <Description>The campaign's name, parameters and objectives, as the JSON of a CampaignSpec.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>RequestId</Identifier>
      <DisplayName>Request Id</DisplayName>
      <Description>Unique on the coordinator, such as a UUID. The same command with the same id counts once. If empty, each command is new.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Response>
      <Identifier>Campaign</Identifier>
      <DisplayName>Campaign</DisplayName>
      <Description>The campaign's name.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Response>
    <DefinedExecutionErrors>
      <Identifier>InvalidArgument</Identifier>
      <Identifier>NotFound</Identifier>
      <Identifier>AlreadyExists</Identifier>
      <Identifier>FailedPrecondition</Identifier>
      <Identifier>ResourceExhausted</Identifier>
      <Identifier>PermissionDenied</Identifier>
      <Identifier>Unavailable</Identifier>
    </DefinedExecutionErrors>
  </Command>
  <Command>
    <Identifier>SuggestTrials</Identifier>
    <DisplayName>Suggest Trials</DisplayName>
    <Description>Makes new pending trials, taking account of those that are pending already.</Description>
    <Observable>No</Observable>
    <Parameter>
      <Identifier>Campaign</Identifier>
      <DisplayName>Campaign</DisplayName>
      <Description>The campaign's name.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>Count</Identifier>
      <DisplayName>Count</DisplayName>
      <Description>How many, at most 1,000.</Description>
      <DataType><Basic>Integer</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>RequestId</Identifier>
      <DisplayName>Request Id</DisplayName>
      <Description>Unique on the coordinator, such as a UUID. The same command with the same id counts once. If empty, each command is new.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Response>
      <Identifier>Trials</Identifier>
      <DisplayName>Trials</DisplayName>
      <Description>The trials to run.</Description>
      <DataType><List><DataType><DataTypeIdentifier>Trial</DataTypeIdentifier></DataType></List></DataType>
    </Response>
    <Response>
      <Identifier>Shortfall</Identifier>
      <DisplayName>Shortfall</DisplayName>
      <Description>Why there are fewer than were asked for, such as budget or exhausted. Otherwise empty.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Response>
    <DefinedExecutionErrors>
      <Identifier>InvalidArgument</Identifier>
      <Identifier>NotFound</Identifier>
      <Identifier>AlreadyExists</Identifier>
      <Identifier>FailedPrecondition</Identifier>
      <Identifier>ResourceExhausted</Identifier>
      <Identifier>PermissionDenied</Identifier>
      <Identifier>Unavailable</Identifier>
    </DefinedExecutionErrors>
  </Command>
  <Command>
    <Identifier>ReportTrial</Identifier>
    <DisplayName>Report Trial</DisplayName>
    <Description>Stores a trial's results.</Description>
    <Observable>No</Observable>
    <Parameter>
      <Identifier>Campaign</Identifier>
      <DisplayName>Campaign</DisplayName>
      <Description>The campaign's name.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>TrialId</Identifier>
      <DisplayName>Trial Id</DisplayName>
      <Description>Counts from 1 within the campaign.</Description>
      <DataType><Basic>Integer</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>Results</Identifier>
      <DisplayName>Results</DisplayName>
      <Description>What was measured. A result that is left out may be reported later.</Description>
      <DataType><List><DataType><DataTypeIdentifier>NamedNumber</DataTypeIdentifier></DataType></List></DataType>
    </Parameter>
    <Parameter>
      <Identifier>RequestId</Identifier>
      <DisplayName>Request Id</DisplayName>
      <Description>Unique on the coordinator, such as a UUID. The same command with the same id counts once. If empty, each command is new.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Response>
      <Identifier>Trial</Identifier>
      <DisplayName>Trial</DisplayName>
      <Description>The trial as it now stands.</Description>
      <DataType><DataTypeIdentifier>Trial</DataTypeIdentifier></DataType>
    </Response>
    <DefinedExecutionErrors>
      <Identifier>InvalidArgument</Identifier>
      <Identifier>NotFound</Identifier>
      <Identifier>AlreadyExists</Identifier>
      <Identifier>FailedPrecondition</Identifier>
      <Identifier>ResourceExhausted</Identifier>
      <Identifier>PermissionDenied</Identifier>
      <Identifier>Unavailable</Identifier>
    </DefinedExecutionErrors>
  </Command>
  <Command>
    <Identifier>FailTrial</Identifier>
    <DisplayName>Fail Trial</DisplayName>
    <Description>Says that the design itself does not work. The model learns to avoid its region.</Description>
    <Observable>No</Observable>
    <Parameter>
      <Identifier>Campaign</Identifier>
      <DisplayName>Campaign</DisplayName>
      <Description>The campaign's name.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>TrialId</Identifier>
      <DisplayName>Trial Id</DisplayName>
      <Description>Counts from 1 within the campaign.</Description>
      <DataType><Basic>Integer</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>Reason</Identifier>
      <DisplayName>Reason</DisplayName>
      <Description>What happened. May be empty.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>RequestId</Identifier>
      <DisplayName>Request Id</DisplayName>
      <Description>Unique on the coordinator, such as a UUID. The same command with the same id counts once. If empty, each command is new.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Response>
      <Identifier>Trial</Identifier>
      <DisplayName>Trial</DisplayName>
      <Description>The trial as it now stands.</Description>
      <DataType><DataTypeIdentifier>Trial</DataTypeIdentifier></DataType>
    </Response>
    <DefinedExecutionErrors>
      <Identifier>InvalidArgument</Identifier>
      <Identifier>NotFound</Identifier>
      <Identifier>AlreadyExists</Identifier>
      <Identifier>FailedPrecondition</Identifier>
      <Identifier>ResourceExhausted</Identifier>
      <Identifier>PermissionDenied</Identifier>
      <Identifier>Unavailable</Identifier>
    </DefinedExecutionErrors>
  </Command>
  <Command>
    <Identifier>LoseTrial</Identifier>
    <DisplayName>Lose Trial</DisplayName>
    <Description>Says that a mishap, which was not the design's fault, left no result. The model learns nothing.</Description>
    <Observable>No</Observable>
    <Parameter>
      <Identifier>Campaign</Identifier>
      <DisplayName>Campaign</DisplayName>
      <Description>The campaign's name.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>TrialId</Identifier>
      <DisplayName>Trial Id</DisplayName>
      <Description>Counts from 1 within the campaign.</Description>
      <DataType><Basic>Integer</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>Reason</Identifier>
      <DisplayName>Reason</DisplayName>
      <Description>What happened. May be empty.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Parameter>
      <Identifier>RequestId</Identifier>
      <DisplayName>Request Id</DisplayName>
      <Description>Unique on the coordinator, such as a UUID. The same command with the same id counts once. If empty, each command is new.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Response>
      <Identifier>Trial</Identifier>
      <DisplayName>Trial</DisplayName>
      <Description>The trial as it now stands.</Description>
      <DataType><DataTypeIdentifier>Trial</DataTypeIdentifier></DataType>
    </Response>
    <DefinedExecutionErrors>
      <Identifier>InvalidArgument</Identifier>
      <Identifier>NotFound</Identifier>
      <Identifier>AlreadyExists</Identifier>
      <Identifier>FailedPrecondition</Identifier>
      <Identifier>ResourceExhausted</Identifier>
      <Identifier>PermissionDenied</Identifier>
      <Identifier>Unavailable</Identifier>
    </DefinedExecutionErrors>
  </Command>
  <Command>
    <Identifier>GetBest</Identifier>
    <DisplayName>Get Best</DisplayName>
    <Description>Returns the trial to trust. With several objectives, it is the compromise nearest to the ideal.</Description>
    <Observable>No</Observable>
    <Parameter>
      <Identifier>Campaign</Identifier>
      <DisplayName>Campaign</DisplayName>
      <Description>The campaign's name.</Description>
      <DataType><Basic>String</Basic></DataType>
    </Parameter>
    <Response>
      <Identifier>Best</Identifier>
      <DisplayName>Best</DisplayName>
      <Description>One trial, or none while no completed trial keeps the constraints.</Description>
      <DataType><List><DataType><DataTypeIdentifier>Trial</DataTypeIdentifier></DataType></List></DataType>
    </Response>
    <DefinedExecutionErrors>
      <Identifier>InvalidArgument</Identifier>
      <Identifier>NotFound</Identifier>
      <Identifier>AlreadyExists</Identifier>
      <Identifier>FailedPrecondition</Identifier>
      <Identifier>ResourceExhausted</Identifier>
      <Identifier>PermissionDenied</Identifier>
      <Identifier>Unavailable</Identifier>
    </DefinedExecutionErrors>
  </Command>
  <DefinedExecutionError>
    <Identifier>InvalidArgument</Identifier>
    <DisplayName>Invalid Argument</DisplayName>
    <Description>The input is wrong. The message names the field and the remedy.</Description>
  </DefinedExecutionError>
  <DefinedExecutionError>
    <Identifier>NotFound</Identifier>
    <DisplayName>Not Found</DisplayName>
    <Description>There is no such campaign or trial.</Description>
  </DefinedExecutionError>
  <DefinedExecutionError>
    <Identifier>AlreadyExists</Identifier>
    <DisplayName>Already Exists</DisplayName>
    <Description>The name or the request id is taken by something different.</Description>
  </DefinedExecutionError>
  <DefinedExecutionError>
    <Identifier>FailedPrecondition</Identifier>
    <DisplayName>Failed Precondition</DisplayName>
    <Description>The campaign is paused, or the trial has already ended otherwise.</Description>
  </DefinedExecutionError>
  <DefinedExecutionError>
    <Identifier>ResourceExhausted</Identifier>
    <DisplayName>Resource Exhausted</DisplayName>
    <Description>The campaign or the disk is full.</Description>
  </DefinedExecutionError>
  <DefinedExecutionError>
    <Identifier>PermissionDenied</Identifier>
    <DisplayName>Permission Denied</DisplayName>
    <Description>The access token may only read.</Description>
  </DefinedExecutionError>
  <DefinedExecutionError>
    <Identifier>Unavailable</Identifier>
    <DisplayName>Unavailable</DisplayName>
    <Description>The coordinator is down, busy or slow. Send the same command again, with the same request id.</Description>
  </DefinedExecutionError>
  <DataTypeDefinition>
    <Identifier>NamedNumber</Identifier>
    <DisplayName>Named Number</DisplayName>
    <Description>A parameter's number, or a result.</Description>
    <DataType>
      <Structure>
        <Element>
          <Identifier>Name</Identifier>
          <DisplayName>Name</DisplayName>
          <Description>As in the campaign.</Description>
          <DataType><Basic>String</Basic></DataType>
        </Element>
        <Element>
          <Identifier>Value</Identifier>
          <DisplayName>Value</DisplayName>
          <Description>In the campaign's unit.</Description>
          <DataType><Basic>Real</Basic></DataType>
        </Element>
      </Structure>
    </DataType>
  </DataTypeDefinition>
  <DataTypeDefinition>
    <Identifier>NamedChoice</Identifier>
    <DisplayName>Named Choice</DisplayName>
    <Description>A parameter's category.</Description>
    <DataType>
      <Structure>
        <Element>
          <Identifier>Name</Identifier>
          <DisplayName>Name</DisplayName>
          <Description>As in the campaign.</Description>
          <DataType><Basic>String</Basic></DataType>
        </Element>
        <Element>
          <Identifier>Value</Identifier>
          <DisplayName>Value</DisplayName>
          <Description>One of its choices.</Description>
          <DataType><Basic>String</Basic></DataType>
        </Element>
      </Structure>
    </DataType>
  </DataTypeDefinition>
  <DataTypeDefinition>
    <Identifier>Trial</Identifier>
    <DisplayName>Trial</DisplayName>
    <Description>One experiment.</Description>
    <DataType>
      <Structure>
        <Element>
          <Identifier>TrialId</Identifier>
          <DisplayName>Trial Id</DisplayName>
          <Description>Counts from 1 within the campaign.</Description>
          <DataType><Basic>Integer</Basic></DataType>
        </Element>
        <Element>
          <Identifier>State</Identifier>
          <DisplayName>State</DisplayName>
          <Description>One of pending, completed, failed, lost and abandoned.</Description>
          <DataType><Basic>String</Basic></DataType>
        </Element>
        <Element>
          <Identifier>Family</Identifier>
          <DisplayName>Family</DisplayName>
          <Description>Empty in a campaign without families.</Description>
          <DataType><Basic>String</Basic></DataType>
        </Element>
        <Element>
          <Identifier>Numbers</Identifier>
          <DisplayName>Numbers</DisplayName>
          <Description>The parameters that are numbers.</Description>
          <DataType><List><DataType><DataTypeIdentifier>NamedNumber</DataTypeIdentifier></DataType></List></DataType>
        </Element>
        <Element>
          <Identifier>Choices</Identifier>
          <DisplayName>Choices</DisplayName>
          <Description>The parameters that are categories.</Description>
          <DataType><List><DataType><DataTypeIdentifier>NamedChoice</DataTypeIdentifier></DataType></List></DataType>
        </Element>
        <Element>
          <Identifier>Results</Identifier>
          <DisplayName>Results</DisplayName>
          <Description>Only those that were measured.</Description>
          <DataType><List><DataType><DataTypeIdentifier>NamedNumber</DataTypeIdentifier></DataType></List></DataType>
        </Element>
      </Structure>
    </DataType>
  </DataTypeDefinition>
</Feature>

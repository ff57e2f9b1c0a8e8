openapi: 3.1.0
info:
  title: hivis
  version: "1"
  description: >-
    The daemon's HTTP interface. Fields may be added, and are never changed or removed. Where logins are in force, any
    route but /healthz, /login, /setup and /link/ answers 401 without a session's cookie or a token. The roles are figures, viewer,
    reviewer and admin, and docs/http.md says what each may use; other routes answer 403. An account that is limited to some
    cameras gets only those in every list, stream, report and export, 404 for the others and their incidents, and 403 from a
    route about the whole site. Any route answers 403 to
    a Host that is not localhost, an IP address or in http.hosts, and to another site's page that has no token. The routes
    for incidents and reports refuse a parameter that is unknown or repeated.
servers:
  - url: /
security: [{token: []}, {session: []}, {}]
paths:
  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: Incidents, newest first, in the order in which they were raised, or on a hub in which they began
      parameters:
        - $ref: "#/components/parameters/camera"
        - $ref: "#/components/parameters/zone"
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - {name: open, in: query, schema: {type: boolean}}
        - {name: review, in: query, schema: {$ref: "#/components/schemas/Review"}}
        - {name: trial, in: query, schema: {type: boolean}}
        - {name: held, in: query, schema: {type: boolean}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 50}}
        - {name: group, in: query, schema: {type: string}}
        - {name: by_group, in: query, description: "Lists each group once, as the first of its incidents that passes the other filters.", schema: {type: boolean}}
        - {name: cursor, in: query, description: The next of the page before., schema: {type: string}}
        - $ref: "#/components/parameters/node"
        - $ref: "#/components/parameters/site"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Incident"}}
                  next: {type: string, description: Left out of the last page.}
        "400": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: erasePeriod
      summary: Erase a camera's incidents that were open at some moment of a period, except those that are held
      parameters:
        - {name: camera, in: query, required: true, schema: {type: string}}
        - {name: from, in: query, required: true, description: "A date, an RFC 3339 time, or a time in the daemon's time_zone such as 2026-01-31T08:00.", schema: {type: string}}
        - {name: to, in: query, required: true, description: "The same. A date is included, and a time is not.", schema: {type: string}}
        - $ref: "#/components/parameters/dryRun"
      responses:
        "200": {$ref: "#/components/responses/Erasure"}
        "202": {$ref: "#/components/responses/Erasure"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getIncident
      summary: One incident
      responses:
        "200": {$ref: "#/components/responses/Incident"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: eraseIncident
      summary: Erase an incident with its notes, evidence and unsent messages. One that is held gets 409
      parameters:
        - $ref: "#/components/parameters/dryRun"
      responses:
        "200": {$ref: "#/components/responses/Erasure"}
        "202": {$ref: "#/components/responses/Erasure"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/hold:
    parameters:
      - $ref: "#/components/parameters/id"
    put:
      operationId: holdIncident
      summary: Keep an incident and its evidence from retention and erasure. At most 10,000 can be held
      responses:
        "200": {$ref: "#/components/responses/Incident"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: releaseIncident
      summary: End a hold
      responses:
        "200": {$ref: "#/components/responses/Incident"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/acknowledge:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: acknowledgeIncident
      summary: Mark an incident as seen and true, which also undoes a false alert
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody: {$ref: "#/components/requestBodies/Remarks"}
      responses:
        "200": {$ref: "#/components/responses/Incident"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/false-alert:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: markFalseAlert
      summary: Mark an incident as a false alert
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody: {$ref: "#/components/requestBodies/Remarks"}
      responses:
        "200": {$ref: "#/components/responses/Incident"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/undo-review:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: undoReview
      summary: Make an incident new again. Its label goes, and its note stays
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody: {$ref: "#/components/requestBodies/Remarks"}
      responses:
        "200": {$ref: "#/components/responses/Incident"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/snapshot.jpg:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getSnapshot
      summary: The best picture of the episode so far
      description: >-
        A request for any evidence that is still being made waits for it, for up to 45 seconds. If it is still not ready,
        the 404 has a Retry-After header.
      responses:
        "200": {description: The picture., content: {image/jpeg: {}}}
        "206": {description: The part that Range asked for., content: {image/jpeg: {}}}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/thumbnail.jpg:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getThumbnail
      summary: The part of the snapshot around the person, at most 256 by 192 pixels
      responses:
        "200": {description: The picture., content: {image/jpeg: {}}}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
  /api/v1/incidents/{id}/clip.mp4:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getClip
      summary: The video of the episode
      responses:
        "200": {description: The video., content: {video/mp4: {}}}
        "206": {description: The part that Range asked for., content: {video/mp4: {}}}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
  /api/v1/places:
    get:
      operationId: listPlaces
      summary: The cameras and zones that have records, also those that were renamed or removed
      parameters:
        - {name: records, in: query, schema: {type: string, enum: [incidents, figures], default: incidents}}
      responses:
        "200":
          description: The places, in order.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [camera, zone]
                      properties:
                        camera: {type: string}
                        zone: {type: string, description: Empty for incidents about the camera.}
                  ppe_items: {type: array, items: {type: string}, description: "The items of PPE besides the vest that have such records, if any."}
        "400": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/report:
    get:
      operationId: getReport
      summary: Compliance and coverage for each zone and period, by default for this month so far
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/camera"
        - $ref: "#/components/parameters/zone"
        - $ref: "#/components/parameters/time_zone"
        - $ref: "#/components/parameters/trim"
        - $ref: "#/components/parameters/shift"
        - $ref: "#/components/parameters/node"
        - $ref: "#/components/parameters/site"
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200":
          description: The report. CSV has a column for each field of a row.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Report"}}
            text/csv: {}
        "400": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/report/overview:
    get:
      operationId: getOverview
      summary: The report added up by period, by zone and by hour of the week
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/camera"
        - $ref: "#/components/parameters/zone"
        - $ref: "#/components/parameters/time_zone"
        - $ref: "#/components/parameters/trim"
        - $ref: "#/components/parameters/shift"
        - $ref: "#/components/parameters/node"
        - $ref: "#/components/parameters/site"
      responses:
        "200": {description: The sums., content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        "400": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/nodes:
    get:
      operationId: listNodes
      summary: A hub's boxes, by site and name
      responses:
        "200":
          description: The boxes.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Node"}}
        "404": {$ref: "#/components/responses/Error"}
  /api/v1/nodes/{id}/retire:
    parameters:
      - $ref: "#/components/parameters/id"
    post:
      operationId: retireNode
      summary: Stop expecting a box that has gone, until it is heard again. Its records stay. It needs an admin
      responses:
        "204": {description: It is retired.}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/labels.zip:
    get:
      operationId: exportLabels
      summary: The crops of reviewed incidents, in a folder for each class, for training/finetune.py. It needs an admin
      parameters:
        - $ref: "#/components/parameters/camera"
        - $ref: "#/components/parameters/zone"
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - {name: item, in: query, schema: {type: string, default: vest}, description: "The item of PPE. Its crops show the part of the body that its model judges."}
        - {name: blur_heads, in: query, schema: {type: boolean}, description: "Pixelates each person's head. Without it heads are sharp, whatever evidence.blur_heads says."}
      responses:
        "200": {description: "The newest 10,000 acknowledged incidents, and as many false alerts. The archive's comment says whether heads are blurred.", content: {application/zip: {}}}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/set-aside:
    get:
      operationId: listSetAside
      summary: The last 50 messages that a destination refused for good. It needs an admin
      responses:
        "200":
          description: The last refused comes first.
          content:
            application/json:
              schema:
                type: object
                required: [items, total]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/SetAside"}}
                  total: {type: integer, description: How many are set aside.}
        "400": {$ref: "#/components/responses/Error"}
    delete:
      operationId: discardSetAside
      summary: Delete messages that are set aside; without parameters, all of them. It needs an admin
      parameters:
        - $ref: "#/components/parameters/setAsideDestination"
        - $ref: "#/components/parameters/setAsideID"
      responses:
        "200": {$ref: "#/components/responses/MessageCount"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
  /api/v1/set-aside/send:
    post:
      operationId: sendSetAside
      summary: Queue messages that are set aside again; without parameters, all of them. It needs an admin
      description: They count as new, so max_age starts again, and the rate limit applies.
      parameters:
        - $ref: "#/components/parameters/setAsideDestination"
        - $ref: "#/components/parameters/setAsideID"
      responses:
        "200": {$ref: "#/components/responses/MessageCount"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
  /api/v1/audit:
    get:
      operationId: listAudit
      summary: Who did what, newest first. It needs an admin
      parameters:
        - {name: user, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {$ref: "#/components/schemas/AuditAction"}}
        - $ref: "#/components/parameters/camera"
        - {name: incident, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - {name: limit, in: query, description: "By default 50, and for CSV no limit.", schema: {type: integer, minimum: 1, maximum: 500}}
        - {name: cursor, in: query, description: The next of the page before., schema: {type: string}}
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200":
          description: A page. CSV has the site's time, and an apostrophe before whatever a spreadsheet could run.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
                  next: {type: string, description: Left out of the last page.}
            text/csv: {}
        "400": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/openapi:
    get:
      operationId: getOpenAPI
      summary: This description
      responses:
        "200": {description: OpenAPI 3.1., content: {application/yaml: {}}}
        "400": {$ref: "#/components/responses/Error"}
  /api/v1/cameras:
    get:
      operationId: listCameras
      summary: The state of each camera
      responses:
        "200":
          description: All cameras.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Camera"}}
  /api/v1/system:
    get:
      operationId: getSystem
      summary: Version, health and models
      responses:
        "200": {description: The system., content: {application/json: {schema: {$ref: "#/components/schemas/System"}}}}
  /api/v1/events:
    get:
      operationId: streamEvents
      summary: Server-sent events for the page
      responses:
        "200":
          description: A status event, with cameras, system and session, twice a second, and an overlay event for each analysed frame, which the role figures does not get.
          content: {text/event-stream: {}}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/analyze:
    post:
      operationId: analyzeImage
      summary: Find the people in one image
      requestBody:
        required: true
        description: The image, or a form whose first file is the image.
        content:
          image/*: {}
          multipart/form-data: {}
      responses:
        "200": {description: The people., content: {application/json: {schema: {$ref: "#/components/schemas/Detections"}}}}
        "408": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
  /link/{id}/{token}:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/linkToken"
    get:
      operationId: openSignedLink
      summary: The page of one incident, for the holder of a signed link from a message
      security: []
      responses:
        "200": {description: The page., content: {text/html: {}}}
        "403": {description: "The link is wrong, or signed links are off.", content: {text/html: {}}}
        "404": {description: The incident is no longer kept., content: {text/html: {}}}
        "410": {description: The link has expired., content: {text/html: {}}}
        "503": {description: The database cannot be read., content: {text/html: {}}}
  /link/{id}/{token}/snapshot.jpg:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/linkToken"
    get:
      operationId: getSignedSnapshot
      summary: The snapshot, for the holder of a signed link
      security: []
      responses:
        "200": {description: The picture., content: {image/jpeg: {}}}
        "403": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "410": {$ref: "#/components/responses/Error"}
  /link/{id}/{token}/clip.mp4:
    parameters:
      - $ref: "#/components/parameters/id"
      - $ref: "#/components/parameters/linkToken"
    get:
      operationId: getSignedClip
      summary: The clip, for the holder of a signed link
      security: []
      responses:
        "200": {description: The clip., content: {video/mp4: {}}}
        "206": {description: The part that Range asked for., content: {video/mp4: {}}}
        "403": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "410": {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: getHealth
      summary: The present faults. A stranger is told only the status
      security: []
      responses:
        "200": {description: ok or degraded., content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        "503": {description: Nothing is being analysed., content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics
      responses:
        "200": {description: The text exposition format., content: {text/plain: {}}}
  /api/v1/zones:
    get:
      operationId: listZones
      summary: The zones in force, from the configuration file and from the page
      responses:
        "200":
          description: All zones.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Zone"}}
  /api/v1/zones/{camera}/{name}:
    parameters:
      - $ref: "#/components/parameters/cameraName"
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: getZone
      summary: One zone
      responses:
        "200": {$ref: "#/components/responses/Zone"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    put:
      operationId: putZone
      summary: Add or replace a zone, which applies at once. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
        - {name: If-None-Match, in: header, description: "With *, the zone must be new.", schema: {type: string}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Zone"}}}}
      responses:
        "200": {$ref: "#/components/responses/Zone"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    patch:
      operationId: patchZone
      summary: Change or rename a zone in one step. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody:
        required: true
        description: The fields of a Zone that change. A null removes one, and a name renames the zone.
        content: {application/merge-patch+json: {schema: {type: object}}}
      responses:
        "200": {$ref: "#/components/responses/Zone"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteZone
      summary: Remove a zone. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      responses:
        "204": {description: Removed.}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/zones.toml:
    get:
      operationId: exportZones
      summary: The page's zones, for the configuration file
      responses:
        "200": {description: The zones., content: {application/toml: {}}}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/settings:
    get:
      operationId: getSettings
      summary: The cameras, destinations and privacy choices, without their secrets
      responses:
        "200":
          description: The settings.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Settings"}
  /api/v1/settings.toml:
    get:
      operationId: exportSettings
      summary: The page's settings, for the configuration file, without their secrets
      responses:
        "200": {description: The settings., content: {application/toml: {}}}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/settings/privacy:
    patch:
      operationId: patchPrivacy
      summary: Set evidence, blur, delete_after or delete_evidence_after. One that the file sets answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200":
          description: The choices in force.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Privacy"}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/settings/discover:
    post:
      operationId: discoverCameras
      summary: Find ONVIF cameras, and ask them for their streams
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                address: {type: string, description: "Ask only this IP address, and not the whole network."}
                username: {type: string}
                password: {type: string, format: password}
      responses:
        "200":
          description: The devices that answered.
          content:
            application/json:
              schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/Device"}}}}
        "400": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Error"}
        "502": {$ref: "#/components/responses/Error"}
  /api/v1/settings/cameras/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    put:
      operationId: putCamera
      summary: Add or replace a camera. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
        - {name: If-None-Match, in: header, description: "With *, it must be new.", schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200":
          description: It is saved, and applies from now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Entry"}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    patch:
      operationId: patchCamera
      summary: Change some keys of a camera. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200":
          description: It is saved, and applies from now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Entry"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteCamera
      summary: Remove a camera and its zones. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      responses:
        "204": {description: Removed.}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/settings/cameras/{name}/probe:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    post:
      operationId: probeCamera
      summary: Watch a camera as it would be with these keys, and save nothing. The name may be new
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200":
          description: What it sends.
          content:
            application/json:
              schema:
                type: object
                required: [video, advice]
                properties:
                  video: {type: string}
                  advice: {type: array, items: {type: string}}
                  picture: {type: string, contentEncoding: base64, description: "A JPEG with the saved masks. Left out if the saved camera blurs, or gives no video."}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Error"}
        "502": {$ref: "#/components/responses/Error"}
  /api/v1/settings/destinations/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    put:
      operationId: putDestination
      summary: Add or replace a destination. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
        - {name: If-None-Match, in: header, description: "With *, it must be new.", schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200":
          description: It is saved, and applies from now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Entry"}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    patch:
      operationId: patchDestination
      summary: Change some keys of a destination. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200":
          description: It is saved, and applies from now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Entry"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteDestination
      summary: Remove a destination and its waiting messages. One from the file answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      responses:
        "204": {description: Removed.}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/settings/destinations/{name}/test:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    post:
      operationId: testDestination
      summary: Send a test message as it would be with these keys, and save nothing. The name may be new
      requestBody: {$ref: "#/components/requestBodies/Keys"}
      responses:
        "200":
          description: The service took the message.
          content:
            application/json:
              schema: {type: object, properties: {warning: {type: string, description: What the message lacked.}}}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "429": {$ref: "#/components/responses/Error"}
        "502": {$ref: "#/components/responses/Error"}
  /api/v1/users:
    get:
      operationId: listUsers
      summary: The users
      responses:
        "200":
          description: The users.
          content:
            application/json:
              schema: {type: object, required: [items], properties: {items: {type: array, items: {$ref: "#/components/schemas/User"}}}}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/users/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    put:
      operationId: putUser
      summary: Add a user, who needs a role and a password, or change one
      parameters:
        - $ref: "#/components/parameters/ifMatch"
        - {name: If-None-Match, in: header, description: "With *, it must be new.", schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/User"}
      responses:
        "200":
          description: The user.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/User"}
        "400": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    patch:
      operationId: patchUser
      summary: Change a user. A new password ends their sessions
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      requestBody: {$ref: "#/components/requestBodies/User"}
      responses:
        "200":
          description: The user.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/User"}
        "400": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteUser
      summary: Remove a user. Any change that would leave no admin of the whole site answers 409
      parameters:
        - $ref: "#/components/parameters/ifMatch"
      responses:
        "204": {description: Removed.}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "412": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/session:
    get:
      operationId: getSession
      summary: Who is asking
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                required: [user, role, login]
                properties:
                  user: {type: string}
                  role: {type: string, enum: [figures, viewer, reviewer, admin]}
                  cameras: {type: array, items: {type: string}, description: Those to which the account is limited. Left out if there is no limit.}
                  login: {type: boolean, description: Whether logins are in force.}
        "401": {$ref: "#/components/responses/Error"}
    delete:
      operationId: logOut
      summary: End the session
      responses:
        "204": {description: Ended.}
  /login:
    parameters:
      - {name: next, in: query, description: A path on this server to go on to., schema: {type: string}}
    get:
      operationId: getLogin
      summary: The login form
      security: []
      responses:
        "200": {description: The form., content: {text/html: {}}}
        "303": {description: No login is needed.}
    post:
      operationId: logIn
      summary: Start a session
      security: []
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [user, password]
              properties:
                user: {type: string}
                password: {type: string, format: password}
      responses:
        "303": {description: The session's cookie is set.}
        "400": {$ref: "#/components/responses/Error"}
        "401": {description: The name or the password is wrong., content: {text/html: {}}}
        "429": {description: There were too many attempts; see Retry-After., content: {text/html: {}}}
        "503": {description: The accounts cannot be read., content: {text/html: {}}}
  /setup:
    get:
      operationId: getSetup
      summary: The form for the first admin
      security: []
      responses:
        "200": {description: The form., content: {text/html: {}}}
        "303": {description: "There is an admin, or no code from hivis setup."}
    post:
      operationId: addFirstAdmin
      summary: Make the first admin with the code from hivis setup, and start a session
      security: []
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [code, user, password, again]
              properties:
                code: {type: string}
                user: {type: string}
                password: {type: string, format: password}
                again: {type: string, format: password}
                next: {type: string, description: A path on this server to go on to.}
      responses:
        "303": {description: "The session's cookie is set, unless there was an admin already."}
        "400": {description: The name or the password is refused., content: {text/html: {}}}
        "401": {description: The code is wrong or has expired., content: {text/html: {}}}
        "429": {description: There were too many attempts; see Retry-After., content: {text/html: {}}}
        "503": {description: The accounts cannot be read or written., content: {text/html: {}}}
  /video/{camera}/picture.jpg:
    parameters:
      - $ref: "#/components/parameters/cameraName"
    get:
      operationId: getPicture
      summary: A current still, with the camera's masks applied and no boxes
      parameters:
        - {name: width, in: query, description: "Rounded up to 160, 320, 480, 640, 960, 1280 or 1920, and never above the camera's.", schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: The picture.
          headers:
            Hivis-Rtp: {description: "Its RTP timestamp, as in overlay events.", schema: {type: integer}}
          content: {image/jpeg: {}}
        "304": {description: It is still the one that If-None-Match names.}
        "409": {$ref: "#/components/responses/NoVideo"}
        default: {$ref: "#/components/responses/Error"}
  /whep/{camera}:
    parameters:
      - $ref: "#/components/parameters/cameraName"
    post:
      operationId: startViewing
      summary: Start a WebRTC session by WHEP. Too many viewers or encodes answer 503
      parameters:
        - {name: annotated, in: query, description: Draw the boxes into the video., schema: {type: boolean}}
        - {name: plain, in: query, description: "Leave the boxes out of an encoded view, if max_encodes allows.", schema: {type: boolean}}
      requestBody: {required: true, content: {application/sdp: {}}}
      responses:
        "201":
          description: The answer.
          headers:
            Location: {description: The session., schema: {type: string}}
            ETag: {description: For If-Match when trickling., schema: {type: string}}
            Link: {description: "The STUN and TURN servers, if any are configured.", schema: {type: string}}
            Hivis-Encoded: {description: "Why the video is encoded, if it is.", schema: {type: string}}
            Hivis-Annotated: {description: "Why the boxes are drawn into the video, if they are.", schema: {type: string}}
          content: {application/sdp: {}}
        "409": {$ref: "#/components/responses/NoVideo"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: findViewing
      summary: Show a player that this is a WHEP endpoint
      responses:
        "200": {description: Empty., content: {application/sdp: {}}}
        "404": {$ref: "#/components/responses/Error"}
    options:
      operationId: describeViewing
      summary: Say what an offer must be, and which STUN and TURN servers there are
      responses:
        "200": {description: Accept-Post is application/sdp.}
        "404": {$ref: "#/components/responses/Error"}
  /whep/{camera}/{session}:
    parameters:
      - $ref: "#/components/parameters/cameraName"
      - {name: session, in: path, required: true, schema: {type: string}}
    get:
      operationId: checkViewing
      summary: Whether a session still exists
      responses:
        "204": {description: It does.}
        "404": {$ref: "#/components/responses/Error"}
    patch:
      operationId: trickleCandidates
      summary: Trickled ICE candidates, which the server has no need of. An ICE restart answers 422
      parameters:
        - {name: If-Match, in: header, required: true, schema: {type: string}}
      requestBody: {required: true, content: {application/trickle-ice-sdpfrag: {}}}
      responses:
        "204": {description: Accepted.}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: stopViewing
      summary: End a session
      responses:
        "200": {description: Ended.}
        "404": {$ref: "#/components/responses/Error"}
  /:
    get:
      operationId: getPage
      summary: The page
      responses:
        "200": {description: The page., content: {text/html: {}}}
        "303": {description: A login is needed first.}
  /page/{file}:
    parameters:
      - {name: file, in: path, required: true, schema: {type: string}}
    get:
      operationId: getPageFile
      summary: The page's scripts and styles
      responses:
        "200": {description: The file.}
        "404": {description: There is no such file.}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From hivis token add.}
    session: {type: apiKey, in: cookie, name: hivis-NODE, description: "From /login. Over TLS, its name starts with __Host-."}
  parameters:
    setAsideDestination: {name: destination, in: query, description: "A queue, such as email:safety.", schema: {type: string, minLength: 1}}
    setAsideID: {name: id, in: query, description: "One message, by its id in the list.", schema: {type: string, minLength: 1}}
    linkToken: {name: token, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    ifMatch: {name: If-Match, in: header, description: "The version that the edit is based on. Without it, any.", schema: {type: string}}
    camera: {name: camera, in: query, description: "On a hub, NODE/CAMERA. Its incidents and reports also take a name on any node.", schema: {type: string}}
    node: {name: node, in: query, description: "On a hub, only this node.", schema: {type: string}}
    site: {name: site, in: query, description: "On a hub, only this site.", schema: {type: string}}
    dryRun: {name: dry_run, in: query, description: Only say what would be erased., schema: {type: boolean, default: false}}
    cameraName: {name: camera, in: path, required: true, schema: {type: string}}
    by: {name: by, in: query, description: "Weeks start on Monday. With shift, each named shift is one period, and so is the time outside them all.", schema: {type: string, enum: [hour, day, week, month, shift, total], default: day}}
    time_zone: {name: time_zone, in: query, description: "Where days begin. Default: the daemon's time_zone, or on a hub each node's own.", schema: {type: string}}
    trim: {name: trim, in: query, description: "Start when the records begin, if that is between from and to.", schema: {type: boolean, default: false}}
    shift: {name: shift, in: query, description: "Only the hours of this shift, in the daemon's time_zone.", schema: {type: string}}
    zone: {name: zone, in: query, schema: {type: string}}
    from: {name: from, in: query, description: "The first day, such as 2026-01-01, or an RFC 3339 time.", schema: {type: string}}
    to: {name: to, in: query, description: "The last day, which is included, or an RFC 3339 time, which is not.", schema: {type: string}}
  requestBodies:
    Keys:
      required: true
      description: >-
        Keys and values as in the configuration file. None may name a file, a device, a pipeline or an environment
        variable. A null removes a key. A secret that is sent back as it was shown, with ***, keeps its stored value,
        unless the address that it goes to has changed: then it must be given again.
      content: {application/json: {schema: {type: object}}}
    User:
      required: true
      description: What is left out stays as it is.
      content:
        application/json:
          schema:
            type: object
            properties:
              role: {type: string, enum: [figures, viewer, reviewer, admin]}
              cameras: {type: [array, "null"], items: {type: string}, description: Null or empty for all cameras.}
              password: {type: string, format: password}
    Remarks:
      description: What is left out stays as it was.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              note: {type: string, maxLength: 2000}
              label:
                description: "For a false alert only: the incident's item if they wore it, or background if it is no person."
                type: string
                anyOf: [{enum: [vest, background, ""]}, {pattern: "^[a-z][a-z0-9_]*$"}]
  responses:
    MessageCount:
      description: How many messages it applied to.
      content:
        application/json:
          schema: {type: object, required: [messages], properties: {messages: {type: integer}}}
    Incident:
      description: The incident.
      headers: {ETag: {description: "Its version, in quotes.", schema: {type: string}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}
    Zone:
      description: The zone.
      headers: {ETag: {description: "Its version, in quotes.", schema: {type: string}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Zone"}}}
    Conflict:
      description: If-Match or If-None-Match does not hold, so nothing has changed.
      content:
        application/json:
          schema:
            allOf: [{$ref: "#/components/schemas/Error"}]
            properties:
              current:
                description: What is stored now, if anything.
                anyOf:
                  - $ref: "#/components/schemas/Zone"
                  - $ref: "#/components/schemas/Incident"
                  - $ref: "#/components/schemas/Entry"
                  - $ref: "#/components/schemas/Privacy"
                  - $ref: "#/components/schemas/User"
    Error:
      description: What went wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Erasure:
      description: What was erased. With 202 it is gone from every route, and traces of it are still on the disk.
      content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}
    NoVideo:
      description: The camera has no video just now.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    Erasure:
      description: Each list names at most 1,000 incidents.
      type: object
      required: [count, erased, held, related, dry_run]
      additionalProperties: false
      properties:
        count: {type: integer}
        erased: {type: array, items: {type: string}}
        held: {type: array, description: "Those of the period that stay, because they are held.", items: {type: string}}
        related:
          description: Other incidents, whose evidence may show the same people at the same time.
          type: array
          items:
            type: object
            required: [id, why, held]
            properties:
              id: {type: string}
              why: {type: string, enum: [shared_clip, same_person, same_moments], description: A shared clip goes with its last incident.}
              held: {type: boolean}
        unfinished: {type: string, description: "Why traces remain. hivis tries again every minute, and has the fault storage until it succeeds."}
        dry_run: {type: boolean}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
    Zone:
      description: In a request, the camera and the name come from the path.
      type: object
      additionalProperties: false
      properties:
        camera: {type: string}
        name: {type: string}
        display_name: {type: string, maxLength: 80, description: "What people call it, in any script."}
        rule: {type: string, enum: [vest, keep_out, ignore, waive], default: vest, description: "vest requires PPE, and waive waives it."}
        require: {type: array, minItems: 1, items: {type: string}, description: "Names from the system's ppe_items, for the rule vest. Without it, the vest."}
        polygon:
          description: "Corners as [x, y], from the top left. Without it, the whole view."
          type: array
          minItems: 3
          maxItems: 256
          items: {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 0, maximum: 1}}
        dwell: {type: number, minimum: 0, maximum: 3600, description: "Seconds. Without it, the camera's."}
        cooldown: {type: number, minimum: 0, maximum: 86400, description: "Seconds. Without it, the camera's."}
        schedule: {type: array, items: {type: string, examples: ["mon-fri 06:00-18:00"]}, description: "Without it and shifts, always."}
        shifts: {type: array, minItems: 1, items: {type: string}, description: "Names from the system's shifts, during which it is in force too."}
        except_shifts: {type: array, items: {type: string}, description: Shifts during which it is never in force.}
        time_zone: {type: string}
        trial: {type: boolean, default: false}
        source: {type: string, enum: [file, page], readOnly: true}
        version: {type: string, readOnly: true, description: For If-Match. In a body it is ignored.}
    Kind:
      type: string
      anyOf:
        - enum: [no_vest, keep_out, camera_offline, camera_unclear]
        - {pattern: "^no_[a-z][a-z0-9_]*$", description: "no_ and another item of PPE, such as no_hard_hat."}
    Review: {type: string, enum: [new, acknowledged, false_alert]}
    Settings:
      type: object
      required: [cameras, destinations, privacy, camera_defaults, services, kinds, keep_days]
      properties:
        cameras: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        destinations: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        privacy: {$ref: "#/components/schemas/Privacy"}
        camera_defaults: {type: object, description: The values of the keys that a camera leaves out.}
        services:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              title: {type: string}
              required: {type: array, items: {type: string}, description: "Its keys, besides filters and limits."}
              optional: {type: array, items: {type: string}}
        kinds: {type: array, items: {type: string}, description: The kinds of incident that this site can have.}
        keep_days: {type: integer}
    Entry:
      type: object
      description: A camera or a destination.
      required: [name, source, keys]
      properties:
        name: {type: string}
        source: {type: string, enum: [file, page]}
        keys: {type: object, description: "As in the configuration file, with *** for secrets."}
        problem: {type: string, description: "Why it is not in use, or only in part."}
        version: {type: string, description: For If-Match. One from the file has none.}
    Privacy:
      type: object
      description: evidence and blur are for the page's cameras that do not set their own.
      required: [evidence, blur, delete_after, delete_evidence_after, locked, version]
      properties:
        evidence: {type: string, enum: [none, snapshot, clip]}
        blur: {type: string, enum: [none, heads, people]}
        delete_after: {type: string, examples: [30d, never]}
        delete_evidence_after: {type: string, examples: [72h]}
        locked: {type: array, items: {type: string}, description: The keys that the configuration file sets.}
        version: {type: string}
    Device:
      type: object
      required: [address, name, model, cameras]
      properties:
        address: {type: string}
        name: {type: string}
        model: {type: string}
        problem: {type: string, description: Why it gave no streams.}
        cameras:
          type: array
          description: "One for each lens, or each channel of a recorder."
          items:
            type: object
            properties:
              name: {type: string}
              url: {type: string}
              clip_url: {type: string}
              codec: {type: string}
              width: {type: integer}
              height: {type: integer}
    User:
      type: object
      required: [name, role, set, version]
      properties:
        name: {type: string}
        role: {type: string, enum: [figures, viewer, reviewer, admin]}
        cameras: {type: array, items: {type: string}, description: Left out if the user may see all.}
        set: {type: string, format: date-time, description: When the password was set.}
        version: {type: string}
    SetAside:
      type: object
      description: One message as it was sent, so the incidents of a group, or of a summary, are one item.
      required: [id, destination, event, title, queued, refused, refusal]
      properties:
        id: {type: string}
        destination: {type: string, description: "Its service and its name, such as email:safety."}
        event: {type: string, enum: [started, ended, reviewed, fault, fault_cleared, report, summary]}
        incident: {type: string, description: "The incident's id, if the message is about one."}
        title: {type: string}
        queued: {type: string, format: date-time}
        refused: {type: string, format: date-time}
        refusal: {type: string, description: The service's answer.}
    AuditAction:
      type: string
      enum: [account_changed, audit_exported, backup_made, backup_restored, camera_changed, camera_watched,
        destination_changed, evidence_exported, evidence_opened, incident_erased, incident_held, incident_released,
        incident_reviewed, login, login_failed, logout, message_discarded, message_sent, settings_changed, zone_changed]
    Via: {type: string, enum: [password, token, loopback, link, command, mqtt, file], description: How someone reached the box.}
    AuditEntry:
      type: object
      required: [time, user, via, action, count, last, cursor]
      properties:
        time: {type: string, format: date-time}
        user: {type: string, description: "A user, a token, or for a command the system's account. Empty if it is not known."}
        via: {anyOf: [{$ref: "#/components/schemas/Via"}, {const: ""}]}
        address: {type: string}
        action: {$ref: "#/components/schemas/AuditAction"}
        camera: {type: string}
        incident: {type: string}
        subject: {type: string, description: "A zone, a destination, an account or a file."}
        before: {description: "The value before a change, with asterisks for secrets. Left out if something was added."}
        after: {description: Left out if something was removed.}
        note_before: {type: string, description: A review's notes go when their incident does.}
        note: {type: string}
        count: {type: integer, description: "How many requests, from time to last, were folded into this entry."}
        last: {type: string, format: date-time}
        cursor: {type: string, description: "With this, a list starts after this entry."}
    Box:
      description: x1, y1, x2, y2 in the source's pixels.
      type: array
      items: {type: integer}
      minItems: 4
      maxItems: 4
    Incident:
      description: The incident's latest message, with its review.
      type: object
      required: [schema, node, id, event, camera, zone, kind, started, duration, stored, trial, open, review]
      properties:
        schema: {const: 1}
        site: {type: string, description: "Only on a hub. There, snapshot and clip are on the node, which may no longer have them."}
        node_page: {type: string, description: "On a hub, the incident on its node's own page, where it is reviewed and held."}
        time_zone: {type: string, description: "On a hub, that of its node."}
        node: {type: string}
        id: {type: string}
        event: {type: string, enum: [started, ended]}
        camera: {type: string}
        zone: {type: string, description: Empty if the incident is about the camera.}
        camera_display_name: {type: string, description: "What people call the camera, if that is set."}
        zone_display_name: {type: string, description: "What people call the zone, if that is set."}
        kind: {$ref: "#/components/schemas/Kind"}
        track: {type: integer}
        detail: {type: string, description: "For a camera, the cause."}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        duration: {type: number, description: Seconds so far.}
        reason:
          type: string
          anyOf:
            - enum: [left, vest_on, camera_lost, shutdown, crash, disarmed, recovered, reconfigured]
            - {pattern: "^[a-z][a-z0-9_]*_on$", description: "Another item and _on, such as hard_hat_on."}
        group: {type: string, description: "Shared by the incidents of one person who lacks several items. Given only where several are required."}
        members:
          description: The incidents of the group, oldest first, this one included. Given only if there are several.
          type: array
          items:
            type: object
            required: [id, kind, open, review, cursor]
            properties:
              id: {type: string}
              kind: {$ref: "#/components/schemas/Kind"}
              open: {type: boolean}
              duration: {type: number, description: Seconds so far.}
              review: {$ref: "#/components/schemas/Review"}
              cursor: {type: string}
        box: {$ref: "#/components/schemas/Box"}
        width: {type: integer}
        height: {type: integer}
        snapshot: {type: string, format: uri-reference, description: Given only while the file is there.}
        clip: {type: string, format: uri-reference, description: Given only while the file is there. Incidents that begin together may share one.}
        clip_coming: {type: boolean, description: The clip is still being made.}
        stored: {type: boolean}
        trial: {type: boolean}
        open: {type: boolean}
        review: {$ref: "#/components/schemas/Review"}
        note: {type: string}
        reviewed: {type: string, format: date-time}
        reviewer: {type: string, description: "The user or token that made the review, if there was a login."}
        history:
          description: The last 100 reviews, newest first. Lists leave it out.
          type: array
          items:
            type: object
            required: [time, review]
            properties:
              time: {type: string, format: date-time}
              user: {type: string}
              via: {$ref: "#/components/schemas/Via"}
              review: {$ref: "#/components/schemas/Review"}
              note: {type: string}
        label:
          description: What the review says that the picture shows, if it says.
          type: string
          anyOf:
            - enum: [no_vest, vest, background]
            - {pattern: "^[a-z][a-z0-9_]*$", description: "Another item, or no_ and the item."}
        thumbnail: {type: string, format: uri-reference, description: Given only while the file is there.}
        hold:
          description: Given while the incident is held.
          type: object
          required: [since]
          properties:
            by: {type: string}
            since: {type: string, format: date-time}
        cursor: {type: string, description: "With this, a list starts after this incident."}
        version: {type: string, description: "For If-Match. It changes with the review, the note and the label only."}
    Report:
      type: object
      required: [from, to, by, time_zone, items]
      properties:
        node: {type: string}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        by: {type: string, enum: [hour, day, week, month, shift, total]}
        time_zone: {type: string, description: "Local stands for the box's own. On a hub it is empty if the nodes' differ."}
        items: {type: array, items: {$ref: "#/components/schemas/ReportRow"}}
    Overview:
      description: Times are summed over zones, so outside headline a person counts in each zone that they are in.
      type: object
      required: [from, to, by, time_zone, total, periods, places, week]
      properties:
        node: {type: string}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        by: {type: string, enum: [hour, day, week, month, shift, total]}
        time_zone: {type: string, description: "Local stands for the box's own. On a hub it is empty if the nodes' differ."}
        trimmed: {type: boolean, description: "The start is when the records begin, and later than was asked."}
        total: {$ref: "#/components/schemas/Figures"}
        periods: {type: array, items: {$ref: "#/components/schemas/ReportRow"}, description: Their camera and zone are empty.}
        places: {type: array, items: {$ref: "#/components/schemas/ReportRow"}}
        week: {type: array, items: {$ref: "#/components/schemas/Figures"}, minItems: 168, maxItems: 168, description: From Monday at midnight.}
        records_begin: {type: [string, "null"], format: date-time}
        headline:
          description: The same sums with each of a camera's people counted once, and without time on trial or people in keep-out zones.
          type: object
          properties:
            total: {$ref: "#/components/schemas/Figures"}
            periods: {type: array, items: {$ref: "#/components/schemas/ReportRow"}}
            week: {type: array, items: {$ref: "#/components/schemas/Figures"}}
        sites:
          description: On a hub, the headline of each site. A period or an hour of the week is the same one on each site's own clock.
          type: array
          items:
            type: object
            required: [site, nodes, time_zone, total, periods]
            properties:
              site: {type: string}
              nodes: {type: array, items: {type: string}}
              time_zone: {type: string, description: Empty if its boxes differ.}
              total: {$ref: "#/components/schemas/Figures"}
              periods: {type: array, items: {$ref: "#/components/schemas/ReportRow"}}
    Node:
      type: object
      required: [id, node, site, state, name_used_twice, first_seen, health, cameras, shifts, shares]
      properties:
        id: {type: string, description: "That of its data_dir. Two boxes may have one name."}
        node: {type: string}
        site: {type: string}
        state: {type: string, enum: [reporting, catching_up, not_reporting, silent, retired]}
        problem: {type: string, description: Why it is not_reporting.}
        name_used_twice: {type: boolean}
        version: {type: string}
        url: {type: string, description: Of its own page.}
        time_zone: {type: string}
        first_seen: {type: string, format: date-time}
        last_heard: {type: string, format: date-time}
        retired: {type: string, format: date-time}
        health: {description: The last that it sent., anyOf: [{$ref: "#/components/schemas/Health"}, {type: "null"}]}
        cameras:
          type: array
          items:
            type: object
            required: [name, online, can_alert, zones]
            properties:
              name: {type: string}
              display_name: {type: string}
              online: {type: boolean}
              can_alert: {type: boolean}
              zones: {type: [object, "null"], additionalProperties: {type: string}, description: "Each zone's name, with its display name if it has one."}
        shifts: {type: array, items: {type: object}, description: As in System.}
        shares: {type: object, properties: {notes: {type: boolean}, thumbnails: {type: boolean}}}
    ReportRow:
      allOf: [{$ref: "#/components/schemas/Figures"}]
      required: [start, end, camera, zone]
      properties:
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
        camera: {type: string}
        zone: {type: string}
        rule: {type: string, description: "The zone's last rule in the period, or empty if that is not known."}
        trial: {type: boolean, description: Whether the zone was on trial then.}
        require: {type: array, items: {type: string}, description: "The items of PPE that it required then, unless that was the vest alone."}
        node: {type: string}
        site: {type: string, description: "Only on a hub, where a box that has never reported has one row with no camera."}
        shift: {type: string, description: "The shift whose time the row has, if one was asked for. With by=shift, empty is the time outside every shift."}
        camera_display_name: {type: string, description: "What people call the camera now, or empty."}
        zone_display_name: {type: string, description: "What people call the zone now, or empty."}
    Figures:
      type: object
      required: [compliance, coverage]
      properties:
        compliance: {type: [number, "null"], description: "vest / (vest + no_vest), and null if nobody was judged."}
        coverage: {type: [number, "null"], description: "watched / (due + stopped), and null if there was neither."}
        watched_seconds: {type: number, description: The part of the due time in which the camera could see.}
        due_seconds: {type: number, description: The zone's rule was in force.}
        stopped_seconds: {type: number, description: The zone existed and the daemon was not running or was still starting.}
        vest_seconds: {type: number, description: Person-seconds.}
        no_vest_seconds: {type: number, description: Person-seconds.}
        unknown_seconds: {type: number, description: Person-seconds. In a keep-out zone all of them are here.}
        no_vest_incidents: {type: integer}
        keep_out_incidents: {type: integer}
        false_alerts: {type: integer, description: "Of those two, the ones marked as false."}
        trial_incidents: {type: integer, description: Counted in no other field.}
        keep_out_false_alerts: {type: integer, description: The part of false_alerts that is about keep_out.}
        alert_coverage: {type: [number, "null"], description: "As coverage, for the time in which the zone could raise its alert."}
        reasons: {type: object, additionalProperties: {type: number}, description: "The due seconds in which it could not, by reason."}
        unjudged: {type: [number, "null"], description: "The share of person-time in vest zones without a verdict, and null if nobody was there."}
        headline_vest_seconds: {type: number, description: "Person-seconds, without those on trial or counted by another zone of the camera."}
        headline_no_vest_seconds: {type: number, description: As headline_vest_seconds.}
        headline_unjudged_seconds: {type: number, description: "As headline_vest_seconds, and none in a keep-out zone."}
        status: {type: string, enum: [recorded, no_zone, before_records, future, off_shift], description: "no_zone is before the zone was made, or after it was removed. off_shift is a period in which the row's shift has no hours."}
        counted_old_way: {type: boolean, description: "Some of the time is from before the database's format 2. There the headline counts people in each zone, trials too, a zone is charged with outages before it was made, and no reasons are known."}
        ppe:
          description: The figures of each item besides the vest that was required in some of this time. Left out if there is none.
          type: object
          additionalProperties: {$ref: "#/components/schemas/ItemFigures"}
    ItemFigures:
      description: "Each is as the vest's in Figures, but covers only the zones and the time in which the item was required. In CSV it is the column ITEM.FIELD."
      type: object
      required: [compliance, coverage]
      properties:
        compliance: {type: [number, "null"]}
        coverage: {type: [number, "null"]}
        alert_coverage: {type: [number, "null"]}
        unjudged: {type: [number, "null"]}
        watched_seconds: {type: number}
        due_seconds: {type: number}
        stopped_seconds: {type: number}
        reasons: {type: object, additionalProperties: {type: number}}
        worn_seconds: {type: number}
        missing_seconds: {type: number}
        unknown_seconds: {type: number}
        incidents: {type: integer}
        false_alerts: {type: integer, description: A part of incidents.}
        trial_incidents: {type: integer}
        headline_worn_seconds: {type: number}
        headline_missing_seconds: {type: number}
        headline_unjudged_seconds: {type: number}
    Camera:
      type: object
      required: [name, online, armed, video, people, vest, no_vest, unknown]
      properties:
        name: {type: string}
        display_name: {type: string, description: "What people call it, if that is set."}
        online: {type: boolean, description: "It is being analysed. Without streaming, that is from the keyframes of detail_url."}
        error: {type: string, description: "Why it has no video, or is not analysed."}
        streaming: {type: boolean, description: "Its video arrives, whether or not it is analysed."}
        can_alert: {type: boolean, description: "A zone that is not on trial could raise an alert now."}
        counts_known: {type: boolean, description: "If false, the counts are 0 and mean nothing."}
        zones: {type: array, items: {$ref: "#/components/schemas/ZoneReadiness"}}
        armed: {type: boolean}
        video: {type: boolean, description: Whether it gives out pictures.}
        people: {type: integer}
        vest: {type: integer}
        no_vest: {type: integer}
        unknown: {type: integer}
        ppe:
          description: The people by their verdict on each item besides the vest that its zones require.
          type: object
          additionalProperties:
            type: object
            properties: {worn: {type: integer}, missing: {type: integer}, unknown: {type: integer}}
        codec: {type: string}
        width: {type: integer}
        height: {type: integer}
        unplayable: {type: string, description: Why the live view has to be encoded.}
        decoder: {type: string}
        decoder_why: {type: string}
        picture: {type: string, description: "frozen, covered or infrared."}
        person_height: {type: integer, description: "The median height of its people, in pixels, once enough were seen."}
        size_advice: {type: string, description: "What to do, if its people are too small to find or to judge."}
        viewers: {type: integer}
        encodes: {type: integer}
        fps: {type: number, description: As configured.}
        analysed_fps: {type: number}
        frames_analysed: {type: integer}
        frames_dropped: {type: integer}
        source_fps: {type: number, description: As the camera sends.}
        decoded_fps: {type: number}
        asleep: {type: boolean, description: "The view is empty and still, so only keyframes are decoded."}
        settled: {type: boolean, description: "Everyone in view complies, so an adaptive camera looks less often."}
        shedding: {type: boolean, description: "The box is overloaded, so only keyframes are decoded."}
        frames_damaged: {type: integer}
        reconnects: {type: integer}
        last_error: {type: string, description: Why it was last offline.}
        last_error_time: {type: string, format: date-time}
    ZoneReadiness:
      type: object
      required: [name, rule, in_force]
      properties:
        name: {type: string}
        display_name: {type: string, description: "What people call it, if that is set."}
        rule: {type: string}
        trial: {type: boolean}
        in_force: {type: boolean, description: False if it is off on purpose.}
        reason: {type: string, description: "Why it cannot raise one of its alerts, as in incidents.md. Absent if it can raise them all."}
        items:
          description: Each item of PPE that it requires, with why it cannot alert for that one. Absent unless one is not the vest.
          type: array
          items: {type: object, required: [item], properties: {item: {type: string}, reason: {type: string}}}
    System:
      type: object
      required: [node, version, health, broker_connected, models]
      properties:
        node: {type: string}
        version: {type: string}
        health: {$ref: "#/components/schemas/Health"}
        is_hub: {type: boolean}
        broker_connected: {type: boolean}
        models: {type: [array, "null"], items: {$ref: "#/components/schemas/Model"}}
        shifts:
          type: array
          items:
            type: object
            required: [name, schedule]
            properties:
              name: {type: string}
              display_name: {type: string}
              schedule: {type: array, items: {type: string}}
              holidays: {type: array, items: {type: string}}
        ppe_items:
          description: The items of PPE that a zone can require.
          type: [array, "null"]
          items:
            type: object
            required: [name, title, part]
            properties:
              name: {type: string, examples: [hard_hat]}
              title: {type: string, description: As in a sentence., examples: [hard hat]}
              part: {type: string, enum: [body, head, hands, feet]}
        time_zone: {type: string, description: "Its IANA name, or empty if that is not known."}
        started: {type: string, format: date-time}
        reloads: {type: integer, description: Reloads of the configuration that have been applied since the start.}
        broker: {type: string, description: "host:port, or embedded."}
        outbox: {type: object, additionalProperties: {type: integer}, description: "Messages waiting, by destination."}
        store: {$ref: "#/components/schemas/Store"}
        zones_revision: {type: integer, description: "It rises when a zone changes, and with each reload."}
    Store:
      type: object
      properties:
        bytes: {type: integer}
        max_bytes: {type: integer}
        free_bytes: {type: integer, description: On the disk of data_dir.}
        revision: {type: integer, description: "It rises after each start, end, review or evidence of an incident is stored."}
    Model:
      type: object
      properties:
        name: {type: string}
        model: {type: string}
        format: {type: string}
        provider: {type: string}
        why: {type: string}
        width: {type: integer}
        height: {type: integer}
        max_batch_size: {type: integer}
        instances: {type: integer}
        batches: {type: [array, "null"], items: {type: integer}, description: "How many ran, by size, from 0."}
        mean_batch_size: {type: number}
        mean_run_ms: {type: number}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok, degraded, failing]}
        faults: {type: array, items: {$ref: "#/components/schemas/Fault"}}
        cannot_alert: {type: array, items: {$ref: "#/components/schemas/Unready"}}
    Unready:
      type: object
      description: Zones that could not raise their alerts now. They do not affect the status.
      required: [camera, zones, reason]
      properties:
        camera: {type: string}
        zones: {type: array, items: {type: string}}
        reason: {type: string}
        item: {type: string, description: "The item of PPE that is held up. Absent if the whole zone is, or if it requires the vest alone."}
    Fault:
      type: object
      required: [code, severity, text, since]
      properties:
        code: {type: string}
        subject: {type: string}
        severity: {type: string, enum: [warning, critical]}
        text: {type: string}
        since: {type: string, format: date-time}
    Detections:
      type: object
      required: [schema, node, camera, time, pts, width, height, people]
      properties:
        picture: {type: string, description: "frozen, covered or infrared. Only a camera's frames have it."}
        schema: {const: 1}
        node: {type: string}
        camera: {type: string}
        time: {type: string, format: date-time}
        pts: {type: number}
        width: {type: integer}
        height: {type: integer}
        people: {type: array, items: {$ref: "#/components/schemas/Person"}}
    Person:
      type: object
      required: [track, box, score, vest, vest_score]
      properties:
        track: {type: integer}
        box: {$ref: "#/components/schemas/Box"}
        score: {type: number}
        vest: {type: string, enum: [vest, no_vest, unknown]}
        vest_score: {type: number}
        ppe:
          description: The verdict on each other item that is judged.
          type: object
          additionalProperties:
            type: object
            required: [verdict, score]
            properties:
              verdict: {type: string, examples: [hard_hat, no_hard_hat, unknown]}
              score: {type: number}
        labels:
          description: The best labels of each extra classifier.
          type: object
          additionalProperties:
            type: array
            items:
              type: object
              properties:
                label: {type: string}
                score: {type: number}
